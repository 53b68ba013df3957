"""All that only monitors of format 1 need: they stored features, not samples, so their parts must stay.

Nothing here can be fitted. Importing the package registers the kinds.
"""

from faultshot.monitor.format1 import excess, fusion, outliers, vibration

__all__ = ["excess", "fusion", "outliers", "vibration"]
