"""Which lines a guard denies. They are only ever judged as text."""

import pytest

from qortex.agents.clients.calls import Call
from qortex.hooks.attempts import attempts_of
from qortex.hooks.shell import TooLarge

GUARDS = [
    {"commands": ["git push *--force*", "!git push *--force-with-lease*"]},
    {"commands": ["git commit *--no-verify*", "git reset --hard", "git clean -fd*"]},
    {"commands": ["pip install*", "terraform apply*", "prisma migrate reset*"]},
    {"commands": ["rm -rf /", "psql *DROP TABLE*"]},
    {"paths": ["generated/**", "api/gen/**", "*.lock", "!generated/README.md"]},
]
SLIPS = r"""
git push --force
make && git  push '--force'
git push -f
git push -uf origin main
git push origin +main
git push origin main -f
GIT_TRACE=1 timeout 9 /usr/bin/git -C api -c a=b --no-pager push -f
git push --force-with-lease; git push -f
git commit -n -m x
git commit -anm 'a b'
git commit -m 'why' --no-verify
git reset --hard HEAD~1
git reset -q --hard
git reset origin/main --hard
git clean -xdf
git clean -d --force
rm -fr /
rm -R --force -v /
terraform -chdir=x apply
pip -q install x
pip --cache-dir c install x
.venv/bin/pip3 install x
python3 -m pip install x
python3.12 -I -m pip install x
uv run --with y pip install x
npx prisma migrate reset
npx -y prisma@5 migrate reset --force
pnpm exec prisma migrate reset
pnpm --filter api exec prisma migrate reset
pnpm prisma migrate reset
mise exec terraform@1 -- terraform apply
rtk git push --force
sudo -u me env A=1 terraform apply
find . -name x -exec git push -f {} \;
find . -exec sh -c 'git push -f' _ {} +
ls | xargs -n 1 pip install
echo "$(git push --force)"
echo `git push --force`
if true; then git push -f; fi
for r in a b; do git push -f $r; done
bash -c 'cd x; git push --force'
bash -euo pipefail -c 'git push --force'
uv run bash -lc 'git push --force'
bash <<EOF⏎git push --force⏎EOF
bash <<< 'git push --force'
cat <<EOF > notes⏎"run" `git push -f`⏎EOF
eval "git push --force"
git push \⏎  --force
echo $((1 << 2))⏎git push -f
echo $'it\'s'; git push -f
psql -c 'DROP TABLE users'
echo x > generated/a
cd generated && sed -i s/a/b/ a
sed -i '' -e s/a/b/ generated/a
perl -pi -e s/a/b/ generated/a
(cd docs && make); rm generated/a
cd docs; cd -; rm generated/a
cd generated; cd ../docs; cd -; rm a
pushd docs; rm ../generated/a
pushd docs; popd; rm generated/a
rm $PWD/generated/a
rm "$(pwd)/generated/a"
cd docs; cd "$(git rev-parse --show-toplevel)"; rm generated/a
out=generated; rm "${out}/a"
for f in generated/*; do rm "$f"; done
cd docs && bash -c 'rm ../generated/a'
git rm generated/a
git -C generated rm a
git mv generated/a b
mv generated/a b
mv b generated/a
cp b generated/a
cp -t generated b
cp docs/uv.lock .
find generated -name '*.ts' -delete
find generated -exec sed -i s/a/b/ {} +
ls | sudo tee -a generated/a
truncate -s 0 generated/a
dd if=b of=generated/a
rm -rf generated
rm -rf api
mv api old
sed -Ei.bak s/a/b/ generated/a
perl -i -pe s/a/b/ generated/a
cp --target-directory=generated b
rm gener*/a
"""
HARMLESS = r"""
git push
git push -u origin fix-force
git push --force-with-lease
git push -o f origin main
git push origin 'main' && echo --force
git commit -m 'why --no-verify is banned'
git commit -m '--no-verify'
git commit -am "--no-verify is banned"
git commit --message='ban --no-verify'
git commit -m 'never git push --force; really'
git commit -uno -m n
git commit -m "$(cat <<'EOF'⏎Ban `git push --force` (really)⏎EOF⏎)"
git reset --soft HEAD~1
git reset --hardly
git clean -nd
git log -n 1 --grep commit
git stash push -f
rm -rf /tmp/x
uv pip install x
pip list
pip download install
command -v terraform apply
terraform plan -out apply
pnpm rm generated
echo git push --force
git status # git push --force
cat > notes.md <<EOF⏎git push --force⏎EOF
cat > notes.md <<'EOF'⏎$(git push --force)⏎EOF
python - <<EOF⏎pip install x⏎EOF
bash script.sh 'git push --force'
line=(git push --force)
echo '$(git push --force)'
(cd generated && ls) > x
echo $(cd generated; ls); rm a
cd generated; cd ..; rm a
cd "$(mktemp -d)" && rm generated/a uv.lock
rm $UNSET_FOLDER/uv.lock
perl -Mstrict -ne print generated/a
sed -n 1p generated/a
sed -i s/generated/x/ b
cat generated/a > b
cp generated/a b
cp -t docs generated/a
cp -r generated /tmp/copy
git rm --cached generated/a
git diff generated/a
echo x > generated/README.md
echo x > docs/generated/a
find . -name '*.pyc' -delete
find generated -exec cat {} +
rm -rf docs
mv b api
"""


@pytest.fixture(scope="module")
def top(tmp_path_factory):
    top = tmp_path_factory.mktemp("shop")
    for folder in (".git", "generated", "docs", "api/gen"):
        (top / folder).mkdir(parents=True)
    (top / "generated/a").touch()
    return str(top)


def is_denied(line, folder, guards=GUARDS):
    call = Call(line.replace("⏎", "\n"))
    call.folder = folder
    return any(each.breaks(x) for each in attempts_of(call, folder).values() for x in guards)


@pytest.mark.parametrize("line", SLIPS.strip().splitlines())
def test_a_slip_is_denied(top, line):
    assert is_denied(line, top)


@pytest.mark.parametrize("line", HARMLESS.strip().splitlines())
def test_a_harmless_line_is_allowed(top, line):
    assert not is_denied(line, top)


@pytest.mark.parametrize(
    ("globs", "denied", "allowed"),
    [
        (["pytest*", "!uv run *"], "pytest -x", "uv run pytest -x"),
        (["git push * push"], "git push a push", "git push push"),
        (["sudo *"], "sudo ls", "ls"),
        (["python *"], "python a.py", "python3 a.py"),
        (["npx *"], "A=1 npx a", "pnpm exec a"),
        (["git push -f*"], "git push origin --force", "git push origin"),
        (["git push *--delete*"], "git push origin :old", "git push origin a:b"),
        (["git branch -D*"], "git branch -D a", "git branch -d a"),
        (["git push * main"], "git push origin main --tags", "git push origin main2"),
        (["./deploy.sh prod"], "./deploy.sh prod", "./deploy.sh production"),
        (["{npm,yarn} i?stall"], "yarn install --frozen", "pnpm install"),
        (["kubectl delete*"], "kubectl -n prod delete pod", "kubectl get delete"),
    ],
)
def test_a_glob_means_what_it_says(top, globs, denied, allowed):
    verdicts = [is_denied(line, top, [{"commands": globs}]) for line in (denied, allowed)]
    assert verdicts == [True, False]


def test_exceptions_alone_forbid_nothing(top):
    assert not is_denied("make", top, [{"commands": ["!ls"]}])


@pytest.mark.parametrize(
    "piece", ["cd x; echo > f; cd ..\n", "$(", "eval ", "sudo ", "bash <<A\n", "a=$a$a;"]
)
def test_a_line_past_the_limits_is_refused(top, piece):
    with pytest.raises(TooLarge):
        is_denied(piece * (100_000 // len(piece)), top)


def test_a_long_text_is_judged(top):
    assert is_denied(f"cat > a <<'EOF'\n{'a $(b) (c)' * 50_000}\nEOF\ngit push -f", top)
