"""Measures `qortex codegen` on schemas that other people wrote, and prints Markdown tables."""

import argparse
import random
import statistics
import tempfile
from collections import Counter
from pathlib import Path

from qortex.codegen import LANGUAGES
from tests.benchmarks.harness import row, shown, table
from tests.corpus import descriptions, exports, others, ours
from tests.corpus.subjects import Subject, from_table, subjects_in

CLONES = """a clone of SchemaStore/schemastore, json-schema-org/JSON-Schema-Test-Suite,
modelcontextprotocol/modelcontextprotocol or cloudevents/spec, an OpenAPI or AsyncAPI file,
or the word pydantic or zod"""


def arguments():
    parser = argparse.ArgumentParser(prog="nox -s corpus --", description=__doc__)
    parser.add_argument("sources", nargs="+", metavar="PATH", help=CLONES)
    parser.add_argument(
        "--only", nargs="+", metavar="NAME", help="take only these schemas or drafts"
    )
    parser.add_argument("--sample", type=int, metavar="N", help="take N of them, always the same")
    parser.add_argument("--largest", type=int, metavar="N", help="take the N largest")
    parser.add_argument("--language", action="append", choices=LANGUAGES, help="it may be repeated")
    parser.add_argument("--alone", action="store_true", help="leave out the other generators")
    parser.add_argument("--every-file", action="store_true", help="only look for tracebacks and hangs, on every file of SchemaStore's schemas")  # fmt: skip
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="work in this new folder, and leave it"
    )
    return parser.parse_args()


def chosen(source, options, scratch):
    if source == "pydantic":
        return [from_table(source, exports.pydantic_exports(), scratch)]
    if source == "zod":
        return [from_table(source, exports.zod_exports(scratch), scratch)]
    clone = Path(source).absolute()
    files = (Subject(each.name, each) for each in sorted(clone.glob("src/schemas/json/*")))
    subjects = list(files) if options.every_file else subjects_in(clone, scratch)
    subjects = [each for each in subjects if not options.only or each.name in options.only]
    if not subjects:
        raise SystemExit(f"{source} has no such schemas; name {CLONES}")
    random.Random(0).shuffle(subjects)
    if options.largest:
        subjects.sort(key=lambda each: -each.path.stat().st_size)
    return sorted(subjects[: options.largest or options.sample], key=lambda each: each.name)


def report_every_file(subjects, scratch, languages):
    outcomes = Counter()
    for subject in subjects:
        fault, _ = ours.generate(subject, scratch / subject.name, languages)
        is_broken = fault.startswith(("traceback", "hangs"))
        outcomes["Traceback or hang" if is_broken else "Refused" if fault else "Generated"] += 1
        if fault:
            print(f"- {subject.name}: {fault:.200}", flush=True)
    table("Every file", *(kinds := ("Generated", "Refused", "Traceback or hang")))
    row(*(outcomes[each] for each in kinds))


def measured(subjects, scratch, languages):
    results = ours.measure(subjects, scratch, languages)
    for schema, faults in results.faults.items():
        for (stage, language), fault in faults.items():
            print(f"- {schema}, {stage} {language}: {' '.join(fault.split()):.300}", flush=True)
    return results


def report_descriptions(paths, scratch, languages, alone):
    subjects = [
        descriptions.description(name, path.absolute(), scratch / "inputs" / name)
        for path in paths
        for name in [path.as_posix().strip("./").replace("/", "-")]
    ]
    generators = {"Ours": measured(subjects, scratch, languages)}
    if not alone:
        found = others.datamodel_code_generator(subjects, scratch / "datamodel")
        generators["datamodel-code-generator"] = found
    title = "Valid examples that come back exactly, invalid ones that are refused, and CPU time"
    table(title, "Description", "Contracts", *generators)
    for subject in subjects:
        row(subject.name, subject.contracts, *(outcome(subject, g) for g in generators.values()))


def outcome(subject, results):
    for stage in ("generates", "compiles"):
        if not results.passes(subject.schemas[0], stage):
            return f"fails where it {stage}"
    counts = []
    for is_valid in (True, False):
        names = [each.schema for each in subject.documents if each.valid == is_valid]
        counts.append(
            f"{sum(results.passes(each, 'round trip') for each in names)} of {len(names)}"
        )
    return ", ".join([*counts, shown(results.cpu_seconds[subject.name])])


def report(title, subjects, scratch, languages, alone):
    results = measured(subjects, scratch, languages)
    rows = {"Ours, in every language": (results, None)}
    rows |= {f"Ours, {language}": (results, language) for language in languages}
    rivals = {}
    # The others take one file, and give a type only for its root.
    if not alone and all(
        each.path.is_file() and not each.name.startswith("mcp") for each in subjects
    ):
        rivals["datamodel-code-generator"] = others.datamodel_code_generator(
            subjects, scratch / "datamodel"
        )
        rivals["quicktype, Go"] = others.quicktype(subjects, scratch / "quicktype")
    rows |= {name: (each, None) for name, each in rivals.items()}
    schemas = [name for each in subjects for name in (*each.schemas, *each.refused)]
    documents = sum(len(each.documents) for each in subjects)
    table(
        f"{title}: {len(schemas)} schemas, {documents} documents",
        "Generator",
        *map(str.capitalize, ours.STAGES),
    )
    for name, (found, language) in rows.items():
        row(
            name,
            *(
                sum(found.passes(each, stage, language) for each in schemas)
                for stage in ours.STAGES
            ),
        )
    report_times(subjects, {"Ours": results} | rivals)


def report_times(subjects, generators):
    """Over the schemas that every generator takes."""
    taken = [
        s
        for s in subjects
        if all(each.passes(s.schemas[0], "generates") for each in generators.values())
    ]
    if not taken:
        return
    table(f"CPU time to generate, on {len(taken)} inputs", "Input", *generators)
    times = [[each.cpu_seconds[subject.name] for subject in taken] for each in generators.values()]
    row("Median", *(shown(statistics.median(each)) for each in times))
    row("All", *(shown(sum(each)) for each in times))
    for subject in sorted(taken, key=lambda each: -each.path.stat().st_size)[:5]:
        size = f", {subject.path.stat().st_size // 1000} KB" * subject.path.is_file()
        row(
            subject.name + size,
            *(shown(each.cpu_seconds[subject.name]) for each in generators.values()),
        )


def main():
    options = arguments()
    languages = options.language or LANGUAGES
    with tempfile.TemporaryDirectory() as temporary:
        home = (options.keep or Path(temporary)).absolute()
        if files := [Path(source) for source in options.sources if Path(source).is_file()]:
            report_descriptions(files, home / "descriptions", languages, options.alone)
        for source in (each for each in options.sources if Path(each) not in files):
            title = Path(source).absolute().name
            (scratch := home / title).mkdir(parents=True)
            subjects = chosen(source, options, scratch / "inputs")
            if options.every_file:
                report_every_file(subjects, scratch, languages)
            else:
                report(title, subjects, scratch, languages, options.alone)


if __name__ == "__main__":
    main()
