//! `windlass crds`.

use super::{Outcome, print};

pub fn run() -> Outcome {
    let documents: Vec<String> = windlass_api::crd::all().iter().map(windlass_core::yaml::to_string).collect();
    print(&documents.join("---\n"))
}
