"""The one way out: policy, numbering and masking, then the journal.

Only the pure half is exported here, so that `ccw tail` does not load the live half.
"""

from wrapper.feed.formats import stdout_format
from wrapper.feed.renderer import Renderer

__all__ = ["Renderer", "stdout_format"]
