"""What a client's transcript tells of a session."""

from qortex.agents.clients.calls import Call, lesson_in, text_of


class Transcript:
    """The calls by their ids, and the `lessons` of the prompts that start with `remember:`.

    `end` is the byte after the last whole row. `damaged` counts the rows that are not JSON.
    `session` and `folder` are those of the row that was read last. A client that writes each call
    in two forms sets `is_precise` once it has met the better one.
    """

    def __init__(self, path: str, start: int = 0) -> None:
        self.path, self.end = path, start
        self.calls: dict[str, Call] = {}
        self.lessons: list[str] = []
        self.damaged, self.is_precise = 0, False
        self.session = self.folder = ""

    def hear(self, prompt: object) -> None:
        if (lesson := lesson_in(text_of(prompt))) and lesson not in self.lessons:
            self.lessons.append(lesson)

    def add(self, call_id: str, call: Call, time: object) -> Call:
        """A call that is written several times keeps its first place."""
        call.session, call.time, call.position = self.session, text_of(time), self.end
        call.folder = call.folder or self.folder
        return self.calls.setdefault(call_id, call)
