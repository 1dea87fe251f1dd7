"""From Clef's surface tree to its typed core: names, inference, desugaring and coverage."""

from clef.frontends.clef.checking.programs import check, read

__all__ = ["check", "read"]
