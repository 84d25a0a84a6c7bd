//! The faults: which strike in a round, and how each begins and ends.

use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::Value;

use super::run::Soak;
use super::world::{collection, text};
use super::{disk, manifests};
use crate::error::{Error, Result};

/// The first rounds bring every fault once.
pub const OPENING_ROUNDS: usize = 3;
pub const CHANGES_PER_ROUND: usize = 8;

/// Of so many rounds, only the first few have kills, so that processes live long enough to show a leak.
const CYCLE: usize = 60;
const ROUNDS_WITH_KILLS: usize = 15;

/// Longer than a Lease lasts.
const TAKEOVER: Duration = Duration::from_secs(14);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Kill,
    Pause,
    ApiRestart,
    ExpiredWatch,
    GitOutage,
    FullDisk,
    Wipe,
}

/// One fault, from before one change of a round until after the same or a later one.
pub struct Strike {
    pub fault: Fault,
    pub first: usize,
    pub last: usize,
    controller: usize,
    /// Whether the controller stays away until others have taken its clusters.
    outlives_lease: bool,
    began: Instant,
}

pub fn plan(round: usize, controllers: usize, rng: &mut Rng) -> Vec<Strike> {
    use Fault::*;
    let mut faults = match round {
        0 => vec![Kill, GitOutage, Wipe],
        1 => vec![FullDisk, Pause, ApiRestart],
        2 => vec![ExpiredWatch, Kill],
        _ => {
            // A restart of the API server costs more than all else in a round.
            let odds = [
                (Kill, 80),
                (Pause, 30),
                (ApiRestart, 12),
                (ExpiredWatch, 12),
                (GitOutage, 35),
                (FullDisk, 35),
                (Wipe, 35),
            ];
            odds.into_iter().filter(|(_, percent)| rng.u8(..100) < *percent).map(|(fault, _)| fault).collect()
        }
    };
    faults.retain(|fault| *fault != Kill || round % CYCLE < ROUNDS_WITH_KILLS);
    let strike = |fault| {
        let first = rng.usize(1..CHANGES_PER_ROUND);
        let length = if matches!(fault, ApiRestart | ExpiredWatch | Wipe) { 0 } else { rng.usize(..4) };
        let (controller, outlives_lease) = (rng.usize(..controllers), rng.bool() && controllers > 1);
        let last = (first + length).min(CHANGES_PER_ROUND - 1);
        Strike { fault, first, last, controller, outlives_lease, began: Instant::now() }
    };
    faults.into_iter().map(strike).collect()
}

impl Fault {
    fn name(self) -> &'static str {
        match self {
            Self::Kill => "SIGKILL",
            Self::Pause => "pause",
            Self::ApiRestart => "API server restart",
            Self::ExpiredWatch => "expired watch",
            Self::GitOutage => "Git outage",
            Self::FullDisk => "full disk",
            Self::Wipe => "wiped data directory",
        }
    }
}

impl Soak<'_> {
    pub(super) fn begin(&mut self, strike: &mut Strike) -> Result<()> {
        let (writes, spare) = (self.rng.u64(1..4), self.rng.u64(..12) << 12);
        let is_running = self.world.controllers[strike.controller].is_running;
        match strike.fault {
            Fault::FullDisk if self.world.disk.is_none() => return Ok(()),
            Fault::Pause if !is_running => return Ok(()),
            _ => {}
        }
        // Most harm is done in the middle of a sync.
        self.await_writes(writes)?;
        let is_personal = matches!(strike.fault, Fault::Kill | Fault::Pause | Fault::Wipe);
        let detail = if is_personal { format!(" of controller-{}", strike.controller) } else { String::new() };
        self.journal.fault(strike.fault.name(), &detail)?;
        strike.began = Instant::now();
        let controller = &mut self.world.controllers[strike.controller];
        match strike.fault {
            Fault::Kill => {
                controller.windlass.check_running()?;
                controller.windlass.kill();
                controller.is_running = false;
            }
            Fault::Pause => controller.signal("STOP")?,
            Fault::Wipe => disk::wipe(&controller.data_dir)?,
            Fault::GitOutage => self.world.git.set_available(&self.world.repo, false),
            Fault::FullDisk => self.world.disk.iter().try_for_each(|disk| disk.fill(spare))?,
            Fault::ApiRestart => self.without_api_server(|soak| soak.change(false))?,
            Fault::ExpiredWatch => self.expire_watches()?,
        }
        Ok(())
    }

    pub(super) fn end(&mut self, strike: &Strike) -> Result<()> {
        if strike.outlives_lease && matches!(strike.fault, Fault::Kill | Fault::Pause) {
            std::thread::sleep(TAKEOVER.saturating_sub(strike.began.elapsed()));
        }
        let controller = &mut self.world.controllers[strike.controller];
        match strike.fault {
            Fault::Kill => controller.start()?,
            Fault::Pause if controller.is_running => controller.signal("CONT")?,
            Fault::GitOutage => self.world.git.set_available(&self.world.repo, true),
            Fault::FullDisk => self.world.disk.iter().try_for_each(disk::Disk::free)?,
            _ => return Ok(()),
        }
        self.journal.note(&format!("end of {}", strike.fault.name()))
    }

    fn without_api_server(&mut self, meanwhile: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.world.plane.stop_api_server();
        self.read_audit_log()?;
        self.witness.allow_for_lost_events();
        meanwhile(self)?;
        self.world.plane.start_api_server()?;
        self.journal.note("the API server is back")
    }

    /// Deletes an object in etcd and compacts the history, so that only a new list can tell that it has gone.
    fn expire_watches(&mut self) -> Result<()> {
        let config_maps = collection("ConfigMap", "");
        let before = self.world.request("GET", &format!("{config_maps}?limit=1"), None)?;
        self.without_api_server(|soak| {
            let name = soak.model.any_declared(&mut soak.rng, |object| object.kind == "ConfigMap");
            if let Some((name, object)) = name.and_then(|name| soak.model.objects.get_key_value(&name)) {
                let key = format!("/registry/configmaps/{}/{name}", manifests::namespace(object.cluster));
                soak.world.plane.etcdctl(&["del", &key])?;
                soak.witness.forget(name);
                soak.journal.note(&format!("{name} is deleted in etcd"))?;
            }
            let reply = soak.world.plane.etcdctl(&["put", "/soak", "compacted", "--write-out=json"])?;
            let reply: Value = serde_json::from_str(&reply).unwrap_or_default();
            Ok(soak.world.plane.etcdctl(&["compact", &reply["header"]["revision"].to_string()]).map(drop)?)
        })?;
        let version = text(&before["metadata"]["resourceVersion"]);
        let watch = format!("{config_maps}?watch=true&timeoutSeconds=5&resourceVersion={version}");
        match self.world.request("GET", &watch, None)? {
            event if event["object"]["code"] == 410 => Ok(()),
            event => Err(Error::Soak(format!("a watch from before the compaction got no 410, but {event}"))),
        }
    }
}
