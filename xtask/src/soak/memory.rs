//! Whether the controllers grow while their work stays the same. They count together, since they pass clusters around.

use std::collections::BTreeMap;
use std::{fs, io};

use super::witness::Violation;

/// Processes that were measured less often are not judged.
pub const MIN_SAMPLES: usize = 15;

const KIB_PER_MIB: f64 = 1024.0;
const ALLOWED_KIB: u64 = 4 << 10;
const ALLOWED_FILES: u64 = 16;

#[derive(Clone, Copy, Default)]
struct Sample {
    /// Without the mapped program, which the kernel reads in and drops as it likes.
    kib: u64,
    files: u64,
}

/// The samples of each set of processes, one for each time that the cluster converged.
#[derive(Default)]
pub struct Memory(BTreeMap<Vec<u32>, Vec<Sample>>);

impl Memory {
    /// Returns the sample in words, and the verdict on the life so far.
    pub fn measure(&mut self, processes: Vec<u32>) -> io::Result<(String, Result<(), Violation>)> {
        let mut sum = Sample::default();
        for process in &processes {
            let status = fs::read_to_string(format!("/proc/{process}/status"))?;
            let kib: Option<u64> =
                status.lines().find_map(|line| line.strip_prefix("RssAnon:")?.split_whitespace().next()?.parse().ok());
            sum.kib += kib.ok_or(io::ErrorKind::InvalidData)?;
            sum.files += fs::read_dir(format!("/proc/{process}/fd"))?.count() as u64;
        }
        let samples = self.0.entry(processes).or_default();
        samples.push(sum);
        Ok((format!("{} KiB and {} open files", sum.kib, sum.files), judge(samples)))
    }

    /// A line for each set of processes that was judged.
    pub fn report(&self) -> Vec<String> {
        self.0.values().filter_map(|samples| Some(describe(samples.len(), levels(samples)?))).collect()
    }
}

/// The least of the second fifth of a life and of the last. The first is for warming up, and the least ignores bursts.
fn levels(samples: &[Sample]) -> Option<(Sample, Sample)> {
    let fifth = Some(samples.len() / 5).filter(|_| samples.len() >= MIN_SAMPLES)?;
    let least = |part: &[Sample]| {
        let (kib, files) = (part.iter().map(|it| it.kib).min()?, part.iter().map(|it| it.files).min()?);
        Some(Sample { kib, files })
    };
    least(samples.chunks(fifth).nth(1)?).zip(least(samples.rchunks(fifth).next()?))
}

fn judge(samples: &[Sample]) -> Result<(), Violation> {
    match levels(samples) {
        Some((early, late)) if late.kib > early.kib + ALLOWED_KIB || late.files > early.files + ALLOWED_FILES => {
            Err(format!("Windlass grows: {}", describe(samples.len(), (early, late))))
        }
        _ => Ok(()),
    }
}

fn describe(rounds: usize, (early, late): (Sample, Sample)) -> String {
    let [from, to] = [early, late].map(|sample| sample.kib as f64 / KIB_PER_MIB);
    format!(
        "over {rounds} rounds, from {from:.1} to {to:.1} MiB, and from {} to {} open files",
        early.files, late.files
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steady_growth_fails_and_warming_up_or_a_burst_does_not() {
        let life = |sample: fn(u64) -> (u64, u64)| {
            judge(&(0..30).map(sample).map(|(mib, files)| Sample { kib: mib << 10, files }).collect::<Vec<_>>())
        };
        assert!(life(|round| (10 + round.min(5) * 4, 20)).is_ok());
        assert!(life(|round| if round % 3 == 2 { (90, 90) } else { (20, 20) }).is_ok());
        assert!(life(|round| (20 + round / 3, 20)).is_err());
        assert!(life(|round| (20, 20 + round)).is_err());
    }
}
