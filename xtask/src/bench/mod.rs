//! `cargo xtask bench`: measures Windlass, and Argo CD beside it, each on a fresh control plane.

mod clusters;
mod extremes;
mod fleet;
mod link;
mod mirror;
pub mod stand;
mod usage;
pub mod workload;

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use self::stand::{Stand, System};
use self::workload::{Tool, Weight};
use crate::error::Result;
use crate::{cargo, programs};

#[derive(Args)]
pub struct Options {
    /// What to measure
    #[arg(long, value_delimiter = ',', default_value = "fleet")]
    scenarios: Vec<Scenario>,
    /// Argo CD takes about ten minutes for a fleet of 300
    #[arg(long, value_delimiter = ',', default_value = "windlass")]
    systems: Vec<System>,
    /// The size of the fleet
    #[arg(long, default_value_t = 300, value_parser = clap::value_parser!(u16).range(1..))]
    apps: u16,
    /// Give each Application of the fleet 20 objects and two Pods, among 150 CRDs and 200 large Secrets
    #[arg(long)]
    heavy: bool,
    /// The fleet's Applications use these in turn
    #[arg(long, value_delimiter = ',', default_value = "directory,kustomize,helm")]
    tools: Vec<Tool>,
    /// The program to measure [default: a release build of this checkout]
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Scenario {
    /// A rollout, commits, drift and a restart
    Fleet,
    /// One Application of 5,000 objects, beside a small one
    Large,
    /// 100,000 objects that no Application manages
    Unmanaged,
    /// An operator that rewrites a status 100 times a second
    Chatter,
    /// The list call with 10,000 Applications
    List,
    /// Syncs to a cluster that is 50 ms away
    Distant,
    /// 30 clusters in which nothing happens, for ten minutes
    Idle,
}

/// Each has its unit in its name. Less is better.
#[derive(Default)]
struct Figures(Vec<(&'static str, f64)>);

impl Figures {
    fn add(&mut self, name: &'static str, value: f64) {
        eprintln!("  {name}: {value:.3}");
        self.0.push((name, value));
    }
}

pub fn run(options: &Options) -> Result<()> {
    let programs = programs::install()?.programs();
    let binary = match &options.binary {
        Some(binary) => std::path::absolute(binary)?,
        None => cargo::windlass_of(cargo::command(&programs).args(["build", "--release", "--package=windlass"]))?,
    };
    let (mut columns, weight) = (Vec::new(), if options.heavy { Weight::Heavy } else { Weight::Light });
    for system in &options.systems {
        eprintln!("{system}");
        let mut figures = Figures::default();
        for scenario in &options.scenarios {
            let stand = &mut Stand::start(&programs, &binary, *system)?;
            match scenario {
                Scenario::Fleet => fleet::measure(stand, options.apps.into(), &options.tools, weight, &mut figures),
                Scenario::Large => extremes::large(stand, &mut figures),
                Scenario::Unmanaged => extremes::unmanaged(stand, &mut figures),
                Scenario::Chatter => extremes::chatter(stand, &mut figures),
                Scenario::List => extremes::list(stand, &mut figures),
                Scenario::Distant => clusters::distant(stand, &mut figures),
                Scenario::Idle => clusters::idle(stand, &mut figures),
            }?;
        }
        columns.push((*system, figures));
    }
    print!("{}", table(&columns));
    Ok(())
}

/// In Markdown. With a peer, the last column is the best peer's figure over Windlass's.
fn table(columns: &[(System, Figures)]) -> String {
    let (own, peers): (Vec<_>, Vec<_>) = columns.iter().partition(|(system, _)| *system == System::Windlass);
    let own = own.first().filter(|_| !peers.is_empty());
    let heads: Vec<String> =
        columns.iter().map(|(system, _)| system.to_string()).chain(own.map(|_| "ratio".into())).collect();
    let mut text = format!("| | {} |\n|---|{}\n", heads.join(" | "), "---|".repeat(heads.len()));
    for (row, (name, _)) in columns.first().iter().flat_map(|(_, figures)| &figures.0).enumerate() {
        let value = |(_, figures): &(System, Figures)| figures.0[row].1;
        let best = peers.iter().map(|peer| value(peer)).fold(f64::INFINITY, f64::min);
        let ratio = own.map(|own| format!("{:.1}×", best / value(own).max(0.001)));
        let cells: Vec<String> = columns.iter().map(|column| format!("{:.3}", value(column))).chain(ratio).collect();
        text += &format!("| {name} | {} |\n", cells.join(" | "));
    }
    text
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ratio_is_against_the_better_peer() {
        let column = |system, value| (system, Figures(vec![("time (s)", value)]));
        let columns = [column(System::Argocd, 9.0), column(System::ArgocdTuned, 6.0), column(System::Windlass, 2.0)];
        assert!(table(&columns).ends_with("| time (s) | 9.000 | 6.000 | 2.000 | 3.0× |\n"));
        assert!(table(&columns[2..]).ends_with("| time (s) | 2.000 |\n"));
    }
}
