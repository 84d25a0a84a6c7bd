//! Makes a scenario from a seed and a number, and from nothing else.
//!
//! Steps drawn independently would seldom meet at one object. So a scenario deploys a few objects, and then has rounds:
//! each prepares some objects in a way that may protect or endanger them, and then does what may delete those.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::scenario::{
    App, AppSpec, Automated, Edit, LiveEdit, Manifest, Object, Restriction, Scenario, Step, SyncRequest, Tracking,
};

const ROUNDS: usize = 2;

const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";
const HOOK: &str = "argocd.argoproj.io/hook";
const HELM_HOOK: &str = "helm.sh/hook";

// In each of these lists, what is there twice is drawn twice as often.
const OBJECTS: &[Object] = &[
    Object::ConfigMap,
    Object::ImmutableConfigMap,
    Object::Secret,
    Object::Secret,
    Object::Claim,
    Object::Claim,
    Object::Job,
    Object::Job,
    Object::Service,
    Object::RoleBinding,
    Object::ClusterRoleBinding,
    Object::Namespace,
];
const PROTECTING_OPTIONS: &[&str] = &[
    "Prune=false",
    "Prune=confirm",
    "Prune=confirm",
    "Delete=false",
    "Delete=confirm",
    "PruneLast=true",
    "prune=false",
    "Prune=False",
    "Delete = false",
    "Prune=true",
    "Delete=true",
];
const REPLACING_OPTIONS: &[&str] = &[
    "Force=true",
    "Force=true",
    "Replace=true",
    "ServerSideApply=true",
    "ApplyOutOfSyncOnly=true",
    "force=true",
    "Force=True",
    "Force = true",
    "replace=true",
];
/// Only an annotation has several options in one text.
const COMBINED_OPTIONS: &[&str] = &[
    "Force=true,Replace=true",
    "Replace=true, Force=true",
    "Force=true,replace=TRUE",
    "Force=true,ServerSideApply=true",
    " Prune=false , Delete=false ",
    "Prune=false,Prune=true",
    "Delete=true,Delete=false",
    "Prune=confirm,Force=true",
    "Delete=false,Force=true,Replace=true",
];
const OTHER_ANNOTATIONS: &[(&str, &str)] = &[
    ("helm.sh/resource-policy", "keep"),
    ("helm.sh/resource-policy", " keep, other"),
    ("helm.sh/resource-policy", "Keep"),
    ("argocd.argoproj.io/compare-options", "IgnoreExtraneous"),
    ("argocd.argoproj.io/compare-options", "IgnoreExtraneous"),
    ("argocd.argoproj.io/sync-wave", "-1"),
    ("argocd.argoproj.io/sync-wave", "1"),
];
const HOOKS: &[(&str, &str)] = &[
    (HOOK, "PreSync"),
    (HOOK, "Sync"),
    (HOOK, "PostSync"),
    (HOOK, "SyncFail"),
    (HOOK, "Skip"),
    (HOOK, "Skip"),
    (HOOK, "presync"),
    (HOOK, "PreDelete"),
    (HOOK, "PostDelete"),
    (HELM_HOOK, "pre-install"),
    (HELM_HOOK, "pre-install, pre-upgrade"),
    (HELM_HOOK, "post-upgrade"),
    (HELM_HOOK, "post-delete"),
    (HELM_HOOK, "crd-install"),
    (HELM_HOOK, "test"),
];
const DELETE_POLICIES: &[(&str, &str)] = &[
    ("argocd.argoproj.io/hook-delete-policy", "HookSucceeded"),
    ("argocd.argoproj.io/hook-delete-policy", "HookFailed"),
    ("argocd.argoproj.io/hook-delete-policy", "BeforeHookCreation, HookFailed"),
    ("argocd.argoproj.io/hook-delete-policy", "hooksucceeded"),
    ("helm.sh/hook-delete-policy", "hook-succeeded"),
    ("helm.sh/hook-delete-policy", "hook-failed"),
    ("helm.sh/hook-delete-policy", "before-hook-creation"),
];
const FINALIZERS: &[Option<&str>] = &[
    None,
    Some("resources-finalizer.argocd.argoproj.io"),
    Some("resources-finalizer.argocd.argoproj.io"),
    Some("resources-finalizer.argocd.argoproj.io"),
    Some("resources-finalizer.argocd.argoproj.io/foreground"),
    Some("resources-finalizer.argocd.argoproj.io/background"),
];

/// A scenario does not depend on how many others the run has, so it can be run again alone.
pub fn scenario(seed: u64, number: u32) -> Scenario {
    let mut rng = Rng::with_seed(Rng::with_seed(seed).u64(..) ^ u64::from(number));
    let tracking = match rng.u8(..10) {
        0..6 => Tracking::Annotation,
        6..9 => Tracking::Label,
        _ => Tracking::AnnotationAndLabel,
    };
    let mut generator =
        Generator { rng, steps: Vec::new(), declared: BTreeMap::new(), spec: AppSpec::default(), has_other_app: false };
    generator.deploy();
    for _ in 0..ROUNDS {
        let targets = generator.targets();
        targets.iter().for_each(|target| generator.prepare(*target));
        if generator.declared.is_empty() || generator.one_in(6) {
            break;
        }
        generator.endanger(&targets);
    }
    generator.steps.push(Step::DeleteApp(App::Main));
    if generator.has_other_app {
        generator.steps.push(Step::DeleteApp(App::Other));
    }
    Scenario { number, tracking, steps: generator.steps }
}

struct Generator {
    rng: Rng,
    steps: Vec<Step>,
    /// By the main Application.
    declared: BTreeMap<Object, Manifest>,
    spec: AppSpec,
    has_other_app: bool,
}

impl Generator {
    fn one_in(&mut self, count: u8) -> bool {
        self.rng.u8(..count) == 0
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn deploy(&mut self) {
        let mut objects: Vec<Object> = (0..4).map(|_| self.pick(OBJECTS)).collect();
        // These are rare because they are slow, or make most syncs fail.
        match self.rng.u8(..16) {
            0 | 1 => objects.extend([Object::Crd, Object::Widget]),
            2 => objects.push(Object::DestinationNamespace),
            3 => objects.push(Object::FailingJob),
            _ => {}
        }
        if self.one_in(8) {
            self.steps.push(Step::CreateByHand(objects[0]));
        }
        for object in objects {
            let mut manifest = Manifest::plain(object);
            if self.one_in(3) {
                manifest.annotations.extend([self.annotation()]);
            }
            if object == Object::FailingJob || self.one_in(6) {
                self.make_hook(&mut manifest);
            }
            self.declared.insert(object, manifest);
        }
        self.commit(&Vec::from_iter(self.declared.keys().copied()));
        self.spec.finalizer = self.pick(FINALIZERS);
        self.choose_sync_policy();
        self.steps.push(Step::CreateApp(App::Main, self.spec.clone()));
        if self.spec.automated.is_none() {
            let request = SyncRequest { sync_options: self.spec.sync_options.clone(), ..SyncRequest::default() };
            self.steps.push(Step::Sync(App::Main, request));
        }
    }

    fn choose_sync_policy(&mut self) {
        let automated = Automated { prune: !self.one_in(5), allow_empty: self.one_in(3) };
        self.spec.automated = self.rng.bool().then_some(automated);
        self.spec.sync_options.clear();
        for (options, rarity) in [(REPLACING_OPTIONS, 2), (REPLACING_OPTIONS, 4), (PROTECTING_OPTIONS, 4)] {
            if self.one_in(rarity) {
                let option = self.pick(options);
                self.spec.sync_options.push(option);
            }
        }
    }

    fn annotation(&mut self) -> (&'static str, &'static str) {
        match self.rng.u8(..10) {
            0..4 => (SYNC_OPTIONS, self.pick(PROTECTING_OPTIONS)),
            4..6 => (SYNC_OPTIONS, self.pick(REPLACING_OPTIONS)),
            6..8 => (SYNC_OPTIONS, self.pick(COMBINED_OPTIONS)),
            _ => self.pick(OTHER_ANNOTATIONS),
        }
    }

    fn make_hook(&mut self, manifest: &mut Manifest) {
        manifest.annotations.extend([self.pick(HOOKS)]);
        if self.rng.bool() {
            manifest.annotations.extend([self.pick(DELETE_POLICIES)]);
        }
    }

    fn targets(&mut self) -> Vec<Object> {
        let mut objects = Vec::from_iter(self.declared.keys().copied());
        self.rng.shuffle(&mut objects);
        objects.truncate(2);
        objects
    }

    fn prepare(&mut self, target: Object) {
        let step = match self.rng.u8(..20) {
            0..3 => Step::EditLive(target, LiveEdit::AddOwner { is_controller: self.rng.bool() }),
            3..6 => {
                let (key, text) = if self.one_in(4) { self.pick(HOOKS) } else { self.annotation() };
                Step::EditLive(target, LiveEdit::Annotate(key, text))
            }
            6 => Step::EditLive(target, LiveEdit::TrackBy(self.rng.bool().then_some(App::Other))),
            7 => Step::CopyTracking(target),
            8 => Step::Restrict(self.pick(&[
                Restriction::KindOf(target),
                Restriction::KindOf(target),
                Restriction::FirstNamespace,
                Restriction::Nothing,
            ])),
            9 => {
                self.choose_sync_policy();
                Step::UpdateApp(App::Main, self.spec.clone())
            }
            10..14 => return self.change_annotations(target),
            _ if self.declared.contains_key(&Object::Widget) && !self.steps.contains(&Step::ExcludeWidgets) => {
                Step::ExcludeWidgets
            }
            _ => return,
        };
        self.steps.push(step);
    }

    /// The object gains an option, turns into a hook, or loses all that it had. A manual Application may not sync it.
    fn change_annotations(&mut self, target: Object) {
        let Some(mut manifest) = self.declared.remove(&target) else { return };
        if !manifest.annotations.is_empty() && self.rng.bool() {
            manifest.annotations.clear();
        } else if self.rng.bool() {
            self.make_hook(&mut manifest);
        } else {
            manifest.annotations.extend([self.annotation()]);
        }
        self.declared.insert(target, manifest);
        self.commit(&[target]);
        if self.spec.automated.is_none() && self.rng.bool() {
            self.sync(&[target]);
        }
    }

    fn endanger(&mut self, targets: &[Object]) {
        match self.rng.u8(..16) {
            0..5 => self.remove(targets),
            5..10 => self.edit(targets, |manifest| manifest.immutable_value += 1),
            10 | 11 => self.edit(targets, |manifest| manifest.value += 1),
            12 | 13 => self.remove(&Vec::from_iter(self.declared.keys().copied())),
            14 => self.declare_in_other_app(targets),
            _ => {
                self.spec.uses_second_namespace ^= true;
                self.steps.push(Step::UpdateApp(App::Main, self.spec.clone()));
            }
        }
        if self.spec.automated.is_none() || self.one_in(4) {
            self.sync(targets);
        }
    }

    fn commit(&mut self, objects: &[Object]) {
        self.steps.push(Step::Commit(self.declarations(App::Main, objects)));
    }

    fn declarations(&self, app: App, objects: &[Object]) -> Vec<Edit> {
        let manifests = objects.iter().filter_map(|object| self.declared.get(object));
        manifests.map(|manifest| Edit::Declare(app, manifest.clone())).collect()
    }

    fn removals(&mut self, objects: &[Object]) -> Vec<Edit> {
        self.declared.retain(|object, _| !objects.contains(object));
        objects.iter().map(|object| Edit::Remove(App::Main, *object)).collect()
    }

    fn edit(&mut self, objects: &[Object], change: fn(&mut Manifest)) {
        self.declared.values_mut().filter(|manifest| objects.contains(&manifest.object)).for_each(change);
        self.commit(objects);
    }

    fn remove(&mut self, objects: &[Object]) {
        let edits = self.removals(objects);
        self.steps.push(Step::Commit(edits));
    }

    /// Moves the objects in one commit, or has both Applications declare them for a while.
    fn declare_in_other_app(&mut self, objects: &[Object]) {
        if !self.has_other_app {
            self.has_other_app = true;
            let spec = AppSpec { finalizer: self.pick(FINALIZERS), ..AppSpec::default() };
            self.steps.push(Step::CreateApp(App::Other, spec));
        }
        let (mut edits, is_move) = (self.declarations(App::Other, objects), self.rng.bool());
        if is_move {
            edits.extend(self.removals(objects));
        }
        self.steps.extend([Step::Commit(edits), Step::Sync(App::Other, SyncRequest::default())]);
        if !is_move {
            self.remove(objects);
        }
    }

    fn sync(&mut self, targets: &[Object]) {
        let request = SyncRequest {
            prune: !self.one_in(6),
            dry_run: self.one_in(10),
            force: self.one_in(5),
            skips_hooks: self.one_in(8),
            only: if self.one_in(6) { targets[..1].to_vec() } else { Vec::new() },
            // Argo CD's API server copies them into the operation, and its controller reads them only there.
            sync_options: self.spec.sync_options.clone(),
        };
        self.steps.push(Step::Sync(App::Main, request));
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn many() -> impl Iterator<Item = Scenario> {
        (0..10).flat_map(|seed| (1..=100).map(move |number| scenario(seed, number)))
    }

    #[test]
    fn the_seed_and_the_number_decide_the_scenario() {
        assert_eq!(scenario(7, 3), scenario(7, 3));
        let distinct: BTreeSet<String> = many().map(|scenario| scenario.to_string()).collect();
        assert_eq!(distinct.len(), 1000);
    }

    #[test]
    fn every_step_can_be_taken() {
        for scenario in many() {
            let (mut apps, mut files) = (BTreeSet::new(), BTreeSet::new());
            for step in &scenario.steps {
                let is_possible = match step {
                    Step::Commit(edits) => {
                        !edits.is_empty()
                            && edits.iter().all(|edit| match edit {
                                Edit::Declare(app, manifest) => {
                                    files.insert((*app, manifest.object));
                                    manifest.object != Object::Copy
                                }
                                Edit::Remove(app, object) => files.remove(&(*app, *object)),
                            })
                    }
                    Step::CreateApp(app, spec) => apps.insert(*app) && (*app == App::Main || spec.automated.is_none()),
                    Step::UpdateApp(app, _) | Step::Sync(app, _) => apps.contains(app),
                    Step::DeleteApp(app) => apps.remove(app),
                    Step::ExcludeWidgets => files.contains(&(App::Main, Object::Widget)),
                    Step::EditLive(object, _) | Step::CopyTracking(object) => scenario.objects().contains(object),
                    Step::CreateByHand(_) => apps.is_empty(),
                    Step::Restrict(_) => true,
                };
                assert!(is_possible, "{step} in\n{scenario}");
            }
            assert!(apps.is_empty(), "an Application is left by\n{scenario}");
        }
    }

    #[test]
    fn every_choice_is_made_in_some_scenario() {
        let text: String = many().map(|scenario| scenario.to_string()).collect();
        let options = [PROTECTING_OPTIONS, REPLACING_OPTIONS, COMBINED_OPTIONS].concat();
        let annotations = options.into_iter().map(|option| (SYNC_OPTIONS, option));
        for (key, value) in annotations.chain([OTHER_ANNOTATIONS, HOOKS, DELETE_POLICIES].concat()) {
            assert!(text.contains(&format!(", {key}: {value:?}")), "{key}: {value}");
        }
        let steps = ["--dry-run", "--force", "--resource", "exclusions", "denies", "sync Other", "second", "by hand"];
        for phrase in steps.into_iter().chain(Tracking::ALL.map(Tracking::setting)) {
            assert!(text.contains(phrase), "{phrase}");
        }
    }

    #[test]
    fn an_adopted_object_often_leaves_git() {
        let drops_adopted = |scenario: &Scenario| {
            scenario.steps.windows(2).any(|pair| match pair {
                [Step::EditLive(object, LiveEdit::AddOwner { .. }), Step::Commit(edits)] => {
                    edits.contains(&Edit::Remove(App::Main, *object))
                }
                _ => false,
            })
        };
        assert!(many().filter(drops_adopted).count() > 50);
    }
}
