//! The properties by which a list of Applications is narrowed, and how many have each value.

use std::collections::BTreeMap;

use windlass_api::Application;

pub const NAMES: [&str; 6] = ["sync", "health", "operations", "projects", "clusters", "namespaces"];

pub type Counts = BTreeMap<String, usize>;

/// In the order of [`NAMES`].
pub fn values(application: &Application) -> [&str; NAMES.len()] {
    let (status, destination) = (&application.status, &application.spec.destination);
    [
        status.sync_code().as_str(),
        status.health_code().as_str(),
        status.operation_state.as_ref().map_or("None", |state| state.phase.as_str()),
        application.spec.project_name(),
        if destination.name.is_empty() { &destination.server } else { &destination.name },
        &destination.namespace,
    ]
}

pub fn add(counts: &mut Counts, value: &str) {
    match counts.get_mut(value) {
        Some(count) => *count += 1,
        None => drop(counts.insert(value.to_owned(), 1)),
    }
}

/// Each Application comes with whether it passes each facet's filter. A facet counts those that pass all the others,
/// so a count is what choosing that value would show.
pub fn count<'a>(
    applications: impl Iterator<Item = (&'a Application, [bool; NAMES.len()])>,
) -> BTreeMap<&'static str, Counts> {
    let mut facets: [Counts; NAMES.len()] = Default::default();
    for (application, passes) in applications {
        let failures = passes.iter().filter(|passes| !**passes).count();
        for ((counts, value), passes) in facets.iter_mut().zip(values(application)).zip(passes) {
            if failures == usize::from(!passes) && !value.is_empty() {
                add(counts, value);
            }
        }
    }
    NAMES.into_iter().zip(facets).collect()
}
