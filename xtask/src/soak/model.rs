//! What Git declares, and what must therefore become of every object. It follows from the seed alone.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

const APPLICATIONS: std::ops::Range<usize> = 6..9;
const MAX_DECLARED: usize = 36;

/// How many checks a protected object outlives after it has left Git. Then the soak clears it away.
const CHECKS_WHILE_KEPT: u32 = 3;

/// Both are the one API server. Windlass takes them for two clusters, so two controllers each get one.
pub const CLUSTERS: [&str; 2] = ["in-cluster", "away"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Maker {
    Hand,
    Parent,
    ApplicationSet,
}

#[derive(Clone, Debug)]
pub struct App {
    pub maker: Maker,
    pub cluster: &'static str,
    pub has_hooks: bool,
    pub is_server_side: bool,
}

#[derive(Clone, Debug)]
pub struct Object {
    pub kind: &'static str,
    pub cluster: &'static str,
    pub value: u32,
    pub wave: i8,
    pub survives_prune: bool,
    pub survives_cascade: bool,
    pub declared_by: Option<String>,
    /// The Applications that have declared it since the last check. It may belong to any of them.
    holders: BTreeSet<String>,
    /// Whether it was still declared when its Application was deleted.
    went_with_owner: bool,
    checks_survived: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Declared,
    Protected,
    Deleted,
    /// It depends on which commits Windlass happened to see.
    Open,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    Edit(Vec<String>),
    Add(String),
    Remove(String),
    Move {
        object: String,
        to: String,
    },
    AddApp(String),
    DeleteApp(String),
    /// In one commit, a new Application takes every object of another, which goes.
    Rename {
        from: String,
        to: String,
    },
    Drift(String),
    DeleteByHand(String),
}

/// No name is used twice, so an object that has left Git never returns.
#[derive(Default)]
pub struct Model {
    pub apps: BTreeMap<String, App>,
    pub objects: BTreeMap<String, Object>,
    serial: u32,
}

impl Model {
    pub fn new(rng: &mut Rng) -> Self {
        let mut model = Self::default();
        for maker in [Maker::Hand, Maker::Parent, Maker::ApplicationSet] {
            for cluster in CLUSTERS {
                let app = model.add_app(maker, cluster, rng);
                (0..3).for_each(|_| drop(model.add_object(&app, rng)));
            }
        }
        model
    }

    /// Makes one change to the model, for the caller to make in the world.
    pub fn change(&mut self, rng: &mut Rng, has_api_server: bool) -> Change {
        loop {
            if let Some(change) = self.try_change(rng, has_api_server) {
                return change;
            }
        }
    }

    fn try_change(&mut self, rng: &mut Rng, has_api_server: bool) -> Option<Change> {
        let name = self.any_declared(rng, |_| true)?;
        let owner = self.objects.get(&name)?.declared_by.clone()?;
        let App { maker, cluster, .. } = *self.apps.get(&owner)?;
        // Automated sync refuses to empty an Application.
        let can_leave = self.declared_by(&owner).count() > 1;
        let has_room = self.declared().count() < MAX_DECLARED;
        let can_reach = |maker| has_api_server || maker != Maker::Hand;
        let new_maker = rng.choice([Maker::Hand, Maker::Parent, Maker::ApplicationSet])?;
        Some(match rng.u8(..20) {
            0..4 => {
                let names: BTreeSet<_> = (0..3).filter_map(|_| self.any_declared(rng, |_| true)).collect();
                self.objects.iter_mut().filter(|(name, _)| names.contains(*name)).for_each(|(_, it)| it.value += 1);
                Change::Edit(names.into_iter().collect())
            }
            4..7 if has_room => Change::Add(self.add_object(&owner, rng)?),
            7..9 if can_leave => {
                self.objects.get_mut(&name)?.declared_by = None;
                Change::Remove(name)
            }
            9..14 if can_leave => {
                let others = self.apps.iter().filter(|(other, app)| **other != owner && app.cluster == cluster);
                let to = rng.choice(others.map(|(other, _)| other).collect::<Vec<_>>())?.clone();
                self.objects.get_mut(&name)?.move_to(&to);
                Change::Move { object: name, to }
            }
            14 if self.apps.len() < APPLICATIONS.end && can_reach(new_maker) => {
                let app = self.add_app(new_maker, rng.choice(CLUSTERS)?, rng);
                (0..2).for_each(|_| drop(self.add_object(&app, rng)));
                Change::AddApp(app)
            }
            15 if self.apps.len() >= APPLICATIONS.start && can_reach(maker) => {
                self.apps.remove(&owner);
                for object in self.objects.values_mut().filter(|object| object.declared_by.as_ref() == Some(&owner)) {
                    (object.declared_by, object.went_with_owner) = (None, true);
                }
                Change::DeleteApp(owner)
            }
            16 if can_reach(maker) && can_reach(new_maker) => {
                let to = self.add_app(new_maker, cluster, rng);
                self.apps.remove(&owner);
                let moving = self.objects.values_mut().filter(|object| object.declared_by.as_ref() == Some(&owner));
                moving.for_each(|object| object.move_to(&to));
                Change::Rename { from: owner, to }
            }
            17..19 if has_api_server => Change::Drift(name),
            19 if has_api_server => Change::DeleteByHand(name),
            _ => return None,
        })
    }

    fn add_app(&mut self, maker: Maker, cluster: &'static str, rng: &mut Rng) -> String {
        self.serial += 1;
        let name = format!("app-{}", self.serial);
        let (has_hooks, is_server_side) = (rng.bool(), rng.u8(..3) == 0 && maker != Maker::ApplicationSet);
        self.apps.insert(name.clone(), App { maker, cluster, has_hooks, is_server_side });
        name
    }

    fn add_object(&mut self, app: &str, rng: &mut Rng) -> Option<String> {
        self.serial += 1;
        let kind = rng.choice(["ConfigMap", "ConfigMap", "ConfigMap", "Secret", "Secret", "Deployment"])?;
        let object = Object {
            kind,
            cluster: self.apps.get(app)?.cluster,
            value: 1,
            wave: rng.i8(-1..=1),
            survives_prune: rng.u8(..4) == 0,
            survives_cascade: rng.u8(..4) == 0,
            declared_by: Some(app.to_owned()),
            holders: [app.to_owned()].into(),
            went_with_owner: false,
            checks_survived: 0,
        };
        let name = format!("{}-{}", kind.to_lowercase(), self.serial);
        self.objects.insert(name.clone(), object);
        Some(name)
    }

    pub fn declared(&self) -> impl Iterator<Item = (&String, &Object)> {
        self.objects.iter().filter(|(_, object)| object.declared_by.is_some())
    }

    pub fn declared_by(&self, app: &str) -> impl Iterator<Item = (&String, &Object)> {
        self.objects.iter().filter(move |(_, object)| object.declared_by.as_deref() == Some(app))
    }

    pub fn any_declared(&self, rng: &mut Rng, suits: impl Fn(&Object) -> bool) -> Option<String> {
        let names: Vec<_> = self.declared().filter(|(_, object)| suits(object)).map(|(name, _)| name).collect();
        rng.choice(names).cloned()
    }

    pub fn fate(&self, object: &Object) -> Fate {
        let has_lost_a_holder = object.holders.iter().any(|holder| !self.apps.contains_key(holder));
        match (object.survives_prune, object.survives_cascade) {
            _ if object.declared_by.is_some() => Fate::Declared,
            (true, true) => Fate::Protected,
            (true, _) if !has_lost_a_holder => Fate::Protected,
            (false, _) if !has_lost_a_holder => Fate::Deleted,
            // One holder may have left it to another, which never took it.
            _ if object.holders.len() > 1 => Fate::Open,
            (_, false) => Fate::Deleted,
            (_, true) if object.went_with_owner => Fate::Protected,
            (_, true) => Fate::Open,
        }
    }

    /// Notes that the cluster has converged. Returns the objects that are of no further interest.
    pub fn settle(&mut self) -> Vec<(String, Object)> {
        let mut retired = Vec::new();
        for (name, mut object) in std::mem::take(&mut self.objects) {
            match (self.fate(&object), &object.declared_by) {
                (_, Some(owner)) => object.holders = [owner.clone()].into(),
                (Fate::Protected, _) if object.checks_survived < CHECKS_WHILE_KEPT => object.checks_survived += 1,
                _ => {
                    retired.push((name, object));
                    continue;
                }
            }
            self.objects.insert(name, object);
        }
        retired
    }
}

impl Object {
    fn move_to(&mut self, app: &str) {
        self.declared_by = Some(app.to_owned());
        self.holders.insert(app.to_owned());
    }
}

impl Change {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Edit(_) => "edit",
            Self::Add(_) => "new object",
            Self::Remove(_) => "prune",
            Self::Move { .. } => "move",
            Self::AddApp(_) => "new Application",
            Self::DeleteApp(_) => "cascade",
            Self::Rename { .. } => "rename",
            Self::Drift(_) => "drift",
            Self::DeleteByHand(_) => "deletion by hand",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn history(seed: u64) -> (Vec<Change>, Vec<Fate>) {
        let rng = &mut Rng::with_seed(seed);
        let (mut model, mut changes, mut fates) = (Model::new(rng), Vec::new(), Vec::new());
        for step in 1..2000 {
            changes.push(model.change(rng, step % 7 != 0));
            assert!(model.apps.keys().all(|app| model.declared_by(app).next().is_some()));
            assert!(model.objects.len() < 100);
            if step % 10 == 0 {
                fates.extend(model.objects.values().map(|object| model.fate(object)));
                model.settle();
            }
        }
        (changes, fates)
    }

    #[test]
    fn a_seed_gives_one_history_with_every_change_and_every_fate() {
        let (changes, fates) = history(1);
        assert_eq!(changes, history(1).0);
        assert_ne!(changes, history(2).0);
        assert_eq!(changes.iter().map(Change::kind).collect::<BTreeSet<_>>().len(), 9);
        assert!([Fate::Protected, Fate::Deleted, Fate::Open].iter().all(|fate| fates.contains(fate)));
    }
}
