//! What processes and their descendants use, from `/proc`.

use std::fs::{read_dir, read_to_string};

/// `USER_HZ`, which Linux keeps at 100 for programs.
const TICKS_PER_SECOND: f64 = 100.0;

fn with_descendants(ids: &[u32]) -> Vec<u32> {
    let (mut family, mut next) = (ids.to_vec(), 0);
    while let Some(id) = family.get(next) {
        let threads = read_dir(format!("/proc/{id}/task")).into_iter().flatten().flatten();
        let children: String =
            threads.filter_map(|thread| read_to_string(thread.path().join("children")).ok()).collect();
        family.extend(children.split_whitespace().filter_map(|child| child.parse::<u32>().ok()));
        next += 1;
    }
    family
}

/// User and system time, of children that have ended too.
pub fn cpu_seconds(ids: &[u32]) -> f64 {
    let ticks = |id: u32| {
        let stat = read_to_string(format!("/proc/{id}/stat")).ok()?;
        let times = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(4);
        Some(times.filter_map(|ticks| ticks.parse::<f64>().ok()).sum::<f64>())
    };
    with_descendants(ids).into_iter().filter_map(ticks).sum::<f64>() / TICKS_PER_SECOND
}

/// The proportional set size, so that a program which several processes map counts once.
pub fn memory_mib(ids: &[u32]) -> f64 {
    with_descendants(ids).into_iter().filter_map(|id| kibibytes(id, "smaps_rollup", "Pss:")).sum::<f64>() / 1024.0
}

/// The sum of each one's highest resident size so far.
pub fn peak_mib(ids: &[u32]) -> f64 {
    ids.iter().filter_map(|id| kibibytes(*id, "status", "VmHWM:")).sum::<f64>() / 1024.0
}

pub fn open_files(ids: &[u32]) -> usize {
    ids.iter().filter_map(|id| read_dir(format!("/proc/{id}/fd")).ok()).map(Iterator::count).sum()
}

fn kibibytes(id: u32, file: &str, field: &str) -> Option<f64> {
    let lines = read_to_string(format!("/proc/{id}/{file}")).ok()?;
    lines.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next()?.parse().ok())
}
