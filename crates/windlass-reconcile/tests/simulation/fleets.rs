//! Random fleets, commits and faults. `world.rs` has what must hold.
//!
//! `SIMULATION_SEEDS=FIRST..END` chooses other seeds, or one again. A failure prints all that happened.

use std::ops::Range;

use crate::git::{EDGE, HOME, Tree, application, config_map, in_wave, slow_to_start};
use crate::world::{Trouble, World};

const SEEDS: Range<u64> = 0..2000;
const OPTIONS: [&str; 6] = ["", "", "", "", "Prune=false,Delete=false", "Prune=confirm"];

struct Fleet {
    world: World,
    /// The directories of parents. There are none where the Applications were made by hand.
    parents: Vec<&'static str>,
    /// The name and the directory of each Application that has objects.
    leaves: Vec<(String, String)>,
    server: &'static str,
    names: u32,
}

impl Fleet {
    fn new(seed: u64) -> Self {
        let mut world = World::new(seed, if seed.is_multiple_of(3) { 2 } else { 1 });
        if world.random.u8(..8) == 0 {
            world.confirm_deletions();
        }
        let parents = ["root", "team"][..world.random.usize(..=2)].to_vec();
        let server = if world.controllers.len() == 2 { EDGE } else { HOME };
        let (mut fleet, mut tree) = (Self { world, parents, leaves: Vec::new(), server, names: 0 }, Tree::default());
        if fleet.parents.len() == 2 {
            tree.put("root", application("team", "team", HOME)).directories.entry("team".into()).or_default();
        }
        for _ in 0..fleet.world.random.u8(2..4) {
            let directory = fleet.add_leaf(&mut tree);
            fleet.add_object(&mut tree, &directory);
        }
        fleet.world.commit("the fleet", 2, |empty| *empty = tree);
        let by_hand =
            if fleet.parents.is_empty() { fleet.leaves.clone() } else { vec![("root".into(), "root".into())] };
        for (name, directory) in by_hand {
            fleet.world.create_application(&application(&name, &directory, if name == "root" { HOME } else { server }));
        }
        fleet
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn declare(&mut self, tree: &mut Tree, directory: &str) -> String {
        let (name, random) = (self.name("app"), &mut self.world.random);
        if let Some(parent) = random.choice(&self.parents) {
            tree.put(parent, in_wave(application(&name, directory, self.server), random.u8(..2)));
        }
        name
    }

    fn add_leaf(&mut self, tree: &mut Tree) -> String {
        let directory = self.name("dir");
        tree.directories.entry(directory.clone()).or_default();
        let name = self.declare(tree, &directory);
        self.leaves.push((name, directory.clone()));
        directory
    }

    fn add_object(&mut self, tree: &mut Tree, directory: &str) -> String {
        let (name, random) = (self.name("cm"), &mut self.world.random);
        let object = in_wave(config_map(&name, random.choice(OPTIONS).unwrap()), random.u8(..2));
        tree.put(directory, if random.u8(..6) == 0 { slow_to_start(object, random.u64(1..40)) } else { object });
        name
    }

    /// Makes one change to the tree, and says which.
    fn change(&mut self, tree: &mut Tree) -> String {
        let objects = tree.objects().filter(|(_, object)| object["kind"] == "ConfigMap").map(|(name, _)| name.clone());
        let object = self.world.random.choice(Vec::from_iter(objects));
        let place = self.world.random.usize(..self.leaves.len());
        let ((leaf, directory), has_parent) = (self.leaves[place].clone(), !self.parents.is_empty());
        match (self.world.random.u8(..10), object) {
            (0 | 1, Some(object)) => {
                tree.shift(&object, &directory);
                format!("{object} moves to {leaf}")
            }
            (2, Some(object)) if !self.world.head().broken.contains(&directory) => {
                tree.shift(&object, &directory).broken.insert(directory);
                format!("{object} moves to {leaf}, which breaks")
            }
            (3 | 4, Some(object)) if has_parent => {
                let directory = self.add_leaf(tree);
                tree.shift(&object, &directory);
                format!("{object} moves to the new {}", self.leaves.last().unwrap().0)
            }
            (5, _) if has_parent => {
                tree.take(&leaf);
                self.leaves[place].0 = self.declare(tree, &directory);
                format!("{leaf} is renamed to {}", self.leaves[place].0)
            }
            (6, _) if has_parent && self.leaves.len() > 1 => {
                tree.take(&leaf);
                tree.directories.remove(&directory);
                self.leaves.remove(place);
                format!("{leaf} goes, with its objects")
            }
            (7 | 8, Some(object)) => {
                tree.take(&object);
                format!("{object} goes")
            }
            _ => format!("{} comes to {leaf}", self.add_object(tree, &directory)),
        }
    }

    fn disturb(&mut self) {
        let (world, leaf) = (&mut self.world, &self.leaves[self.names as usize % self.leaves.len()].0);
        let trouble = match world.random.u8(..10) {
            0 => Trouble { fetch_millis: 20_000, ..Trouble::default() },
            1 => Trouble { write_millis: 20_000, ..Trouble::default() },
            2 => Trouble { is_cut_off: true, ..Trouble::default() },
            3 | 4 => {
                let controller = world.random.usize(..world.controllers.len());
                return world.restart(controller);
            }
            5 => return world.drift(&format!("cm{}", self.names)),
            6 => {
                world.approve();
                return;
            }
            _ => return,
        };
        world.note(format!(
            "{leaf} has trouble: {}, {}, {}",
            trouble.fetch_millis, trouble.write_millis, trouble.is_cut_off
        ));
        world.troubles.insert(leaf.clone(), trouble);
    }

    fn wait(&mut self) {
        let longest = self.world.random.choice([100, 1000, 4000, 15_000]).unwrap();
        let millis = self.world.random.u64(..longest);
        self.world.run_for(millis);
    }

    fn run(mut self) {
        self.world.run_for(3000);
        for _ in 0..self.world.random.u8(1..4) {
            self.disturb();
            // What one commit breaks, the next one fixes. One that stays broken counts with its last good render.
            let mut tree = Tree { broken: Default::default(), ..self.world.head() };
            let (what, within) = (self.change(&mut tree), self.world.random.choice([50, 2000, 20_000]).unwrap());
            self.world.commit(&what, within, |head| *head = tree);
            self.wait();
            self.disturb();
            self.wait();
        }
        if !self.world.head().broken.is_empty() {
            self.world.commit("the fix", 50, |head| head.broken.clear());
        }
        self.world.settle();
    }
}

#[test]
fn nothing_declared_or_protected_is_deleted_and_every_wait_is_shown_and_ends() {
    #[expect(clippy::disallowed_methods, reason = "it chooses the seeds, and no simulation sees it")]
    let chosen = std::env::var("SIMULATION_SEEDS").ok();
    let seeds = chosen.map_or(SEEDS, |text| {
        let (first, end) = text.split_once("..").expect("SIMULATION_SEEDS is FIRST..END");
        first.parse().unwrap()..end.parse().unwrap()
    });
    let fails = |seed: &u64| std::panic::catch_unwind(|| Fleet::new(*seed).run()).is_err();
    let failed: Vec<u64> = std::thread::scope(|scope| {
        let half =
            |parity| seeds.clone().filter(move |seed| seed % 2 == parity).filter(fails).take(3).collect::<Vec<_>>();
        let odd = scope.spawn(move || half(1));
        [half(0), odd.join().unwrap()].concat()
    });
    assert_eq!(failed, [0; 0], "these seeds fail");
}
