setUpDetails();
setUpSheet();
setUpPlan();
setUpTimeline(setUpFilters());

// report.html#track-17 opens at that track. On a narrow screen the details cover the sheet, so none is open at first.
const linkedTrack = () => store.shown.find((track) => track.ids.split(" ").some((id) => location.hash === `#track-${id}`));
addEventListener("hashchange", () => store.choose(linkedTrack(), true));
if (linkedTrack()) store.choose(linkedTrack(), true);
else if (getComputedStyle(byId("details")).position !== "fixed") store.choose(store.shown[0]);
