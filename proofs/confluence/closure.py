"""Criteria that ask each critical pair to close in a certain way, and need no termination."""

from clef.proofs.confluence.overlaps import Analysis, Peak, listed
from clef.proofs.confluence.verdicts import Proof


def orthogonal(system: Analysis) -> Proof | None:
    """Rosen, and Huet for trivial pairs."""
    if not system.is_left_linear or system.peaks:
        return None
    return Proof("orthogonality", (f"{system.left_linearity}, and no critical pair has two terms",))


def strongly_closed(system: Analysis) -> Proof | None:
    """Huet."""
    rewriter = system.rewriter
    if not system.is_linear or not all(
        rewriter.reaches(far, (near, *rewriter.reducts(near)))
        for peak in system.peaks
        for near, far in ((peak.inner, peak.outer), (peak.outer, peak.inner))
    ):
        return None
    reason = f"{system.linearity}, and each pair joins with at most one step on either chosen side"
    return Proof("strongly closed critical pairs", (reason, *listed(system.peaks)))


def development_closed(system: Analysis) -> Proof | None:
    """Van Oostrom's almost development closed pairs."""
    rewriter = system.rewriter

    def closes(peak: Peak) -> bool:
        developments = rewriter.developments(peak.inner)
        if peak.is_overlay:
            return rewriter.reaches(peak.outer, developments)
        return peak.outer in developments

    if not system.is_left_linear or not all(map(closes, system.peaks)):
        return None
    reason = (
        f"{system.left_linearity}, and each inner reduct develops in one step to the outer one "
        "(in an overlay, to a reduct of it)"
    )
    return Proof("development closed critical pairs", (reason, *listed(system.peaks)))


def parallel_closed(system: Analysis) -> Proof | None:
    """Toyama's criterion of 1981."""
    rewriter = system.rewriter
    if not (
        system.is_left_linear
        and all(
            rewriter.reaches(peak.outer, rewriter.parallel_reducts(peak.inner))
            for peak in system.peaks
        )
        and all(
            rewriter.reaches(
                peak.inner, rewriter.parallel_reducts(peak.outer, peak.redex_variables)
            )
            for peak in system.parallel_peaks
        )
    ):
        return None
    reason = f"{system.left_linearity}, and each pair joins with one parallel step on either side"
    return Proof("closed parallel critical pairs", (reason, *listed(system.parallel_peaks)))
