from qortex.interop.log.appender import Appender
from qortex.interop.log.lines import encode_line
from qortex.interop.log.reading import Filter, read_events, read_last_events

__all__ = ["Appender", "Filter", "encode_line", "read_events", "read_last_events"]
