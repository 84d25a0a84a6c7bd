//! The main stories, each with all that happened as golden output. `INSTA_UPDATE=always` rewrites that.

use serde_json::Value;
use windlass_api::names::annotation::{DEPENDS_ON, PAUSED_UNTIL};

use crate::git::{EDGE, HOME, Tree, application, config_map, in_wave, slow_to_start};
use crate::world::{Trouble, World};

/// A settled fleet. Each of `by_hand` is an Application for the directory of its name.
fn deployed(controllers: usize, by_hand: &[&str], tree: impl FnOnce(&mut Tree)) -> World {
    let mut world = World::new(1, controllers);
    world.commit("the fleet", 2, tree);
    by_hand.iter().for_each(|name| drop(world.create_application(&application(name, name, HOME))));
    world.settle();
    world.log.clear();
    world
}

fn shop_and_blog() -> World {
    deployed(1, &["shop", "blog"], |tree| {
        tree.put("shop", config_map("web", ""))
            .put("shop", config_map("data", ""))
            .put("blog", config_map("posts", ""));
    })
}

fn second_version(mut object: Value) -> Value {
    object["data"]["version"] = "2".into();
    object
}

fn story(mut world: World) -> String {
    world.settle();
    world.log.join("\n")
}

#[test]
fn a_move_to_a_slow_sibling_holds_only_the_prune() {
    let mut world = shop_and_blog();
    world.troubles.insert("blog".into(), Trouble { fetch_millis: 20_000, ..Trouble::default() });
    world.commit("data moves to blog, and web changes", 50, |tree| {
        tree.shift("data", "blog").put("shop", second_version(config_map("web", "")));
    });
    world.run_for(60_000);
    insta::assert_snapshot!(story(world));
}

#[test]
fn a_move_to_a_sibling_that_the_commit_broke_waits_for_the_fix() {
    let mut world = shop_and_blog();
    world.commit("data moves to blog, which breaks", 50, |tree| {
        tree.shift("data", "blog").broken.insert("blog".into());
    });
    world.run_for(30_000);
    world.restart(0);
    world.run_for(30_000);
    world.commit("the fix", 50, |tree| tree.broken.clear());
    insta::assert_snapshot!(story(world));
}

#[test]
fn a_move_to_a_child_that_its_parent_on_another_controller_has_yet_to_apply() {
    let mut world = deployed(2, &["root"], |tree| {
        tree.put("root", application("shop", "shop", EDGE));
        tree.put("shop", config_map("data", "")).put("shop", config_map("old", ""));
    });
    world.commit("data moves to a child of a late wave, and old goes", 50, |tree| {
        tree.put("root", slow_to_start(config_map("gate", ""), 30))
            .put("root", in_wave(application("blog", "blog", EDGE), 1));
        tree.shift("data", "blog").take("old");
    });
    insta::assert_snapshot!(story(world));
}

#[test]
fn a_held_deletion_lets_self_heal_go_on_and_is_withdrawn_with_its_commit() {
    let held = config_map("data", "Prune=confirm");
    let mut world = deployed(1, &["shop"], |tree| {
        tree.put("shop", config_map("web", "")).put("shop", held.clone());
    });
    world.commit("data goes", 50, |tree| {
        tree.take("data");
    });
    world.run_for(10_000);
    world.drift("web");
    world.run_for(10_000);
    world.commit("data is back", 50, |tree| {
        tree.put("shop", held);
    });
    world.run_for(10_000);
    world.commit("data goes after all", 50, |tree| {
        tree.take("data");
    });
    insta::assert_snapshot!(story(world));
}

#[test]
fn an_unhealthy_dependency_holds_the_new_version_but_not_self_heal() {
    let mut world = shop_and_blog();
    world.edit_application("shop", |shop| drop(shop.metadata.annotations.insert(DEPENDS_ON.into(), "blog".into())));
    world.commit("both change, and blog is slow to start", 50, |tree| {
        tree.put("shop", second_version(config_map("web", ""))).put("blog", slow_to_start(config_map("posts", ""), 60));
    });
    world.run_for(10_000);
    world.drift("data");
    insta::assert_snapshot!(story(world));
}

#[test]
fn a_deletion_costs_the_same_in_a_fleet_of_any_size() {
    let passes = |size: usize| {
        let names = Vec::from_iter((0..size).map(|number| format!("app{number}")));
        let mut world = deployed(1, &Vec::from_iter(names.iter().map(String::as_str)), |tree| {
            names.iter().for_each(|name| {
                tree.put(name, config_map(&format!("of-{name}"), ""));
            });
        });
        world.passes.clear();
        world.delete_application("app0");
        world.run_for(5000);
        assert!(!world.live.contains_key("of-app0") && !world.applications.contains_key("app0"));
        world.passes.len()
    };
    assert_eq!([passes(5), passes(100)], [2, 2], "only it and one other Application look");
}

#[test]
fn two_parents_each_prune_a_child_whose_directory_the_commit_removed() {
    let mut world = deployed(1, &["east", "west"], |tree| {
        tree.put("east", application("shop", "shop", HOME)).put("shop", config_map("web", ""));
        tree.put("west", application("blog", "blog", HOME)).put("blog", config_map("posts", ""));
    });
    world.commit("shop and blog go", 50, |tree| {
        for name in ["shop", "blog"] {
            tree.take(name);
            tree.directories.remove(name);
        }
    });
    insta::assert_snapshot!(story(world));
}

#[test]
fn a_move_to_the_first_child_of_an_application_on_another_controller() {
    let mut world = deployed(2, &["root", "team"], |tree| {
        tree.put("root", application("shop", "shop", EDGE)).put("shop", config_map("data", ""));
        tree.put("team", config_map("notes", ""));
    });
    world.troubles.insert("team".into(), Trouble { fetch_millis: 10_000, ..Trouble::default() });
    world.commit("data moves to the first child of team", 50, |tree| {
        tree.put("team", application("blog", "blog", EDGE)).shift("data", "blog");
    });
    world.run_for(40_000);
    insta::assert_snapshot!(story(world));
}

#[test]
fn a_prune_waits_while_its_own_newest_commit_is_broken() {
    let mut world = shop_and_blog();
    world.commit("data moves to blog, which breaks", 50, |tree| {
        tree.shift("data", "blog").broken.insert("blog".into());
    });
    world.run_for(10_000);
    world.commit("data moves back to shop, which breaks", 50, |tree| {
        tree.shift("data", "shop").broken = ["shop".into()].into()
    });
    world.run_for(10_000);
    world.commit("the fix", 50, |tree| tree.broken.clear());
    insta::assert_snapshot!(story(world));
}

#[test]
fn a_move_to_the_new_child_of_a_paused_parent_keeps_the_object() {
    let mut world = deployed(1, &["root"], |tree| {
        tree.put("root", application("shop", "shop", HOME))
            .put("shop", config_map("data", ""))
            .put("shop", config_map("old", ""));
    });
    world
        .edit_application("root", |root| drop(root.metadata.annotations.insert(PAUSED_UNTIL.into(), "resumed".into())));
    world.commit("data moves to a new child, and old goes", 50, |tree| {
        tree.put("root", application("blog", "blog", HOME)).shift("data", "blog").take("old");
    });
    world.run_for(900_000);
    assert_eq!(["data", "old", "blog"].map(|name| world.live.contains_key(name)), [true, false, false]);
    world.edit_application("root", |root| drop(root.metadata.annotations.remove(PAUSED_UNTIL)));
    world.settle();
}
