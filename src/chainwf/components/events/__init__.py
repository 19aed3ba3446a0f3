"""Components for events in time: visits, funnels, cohorts and series."""
