"""Quinlan's C4.5, release 8. Its tolerances and tie-breaks are those of Weka's J48, so that the trees are equal."""
