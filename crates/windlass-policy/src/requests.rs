//! What workloads request of CPU, memory and other resources, for the variable `requests`.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use windlass_api::StringMap;
use windlass_core::diff::parse_quantity;
use windlass_core::directives::{Directives, Role};
use windlass_core::object::{ObjectKey, items};

const BILLION: i128 = 1_000_000_000;

/// A rule may read these without testing for them.
const ALWAYS_PRESENT: [&str; 2] = ["cpu", "memory"];

/// Billionths, by the name of the resource. None is zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "StringMap", try_from = "StringMap")]
pub struct Amounts(BTreeMap<String, i128>);

/// One Application's requests, and those of the rest of its project.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Requests {
    /// After the sync.
    pub app: Amounts,
    pub old_app: Amounts,
    /// The error says why they cannot be counted.
    pub others: Result<Amounts, String>,
}

/// Whether objects of this kind are counted.
pub fn is_workload(group: &str, kind: &str) -> bool {
    matches!(
        (group, kind),
        ("", "Pod" | "ReplicationController")
            | ("apps", "Deployment" | "StatefulSet" | "ReplicaSet" | "DaemonSet")
            | ("batch", "Job" | "CronJob")
            | ("argoproj.io", "Rollout")
    )
}

/// A hook that runs once is gone between syncs, and would make each of them look like growth.
pub fn is_counted(key: &ObjectKey, role: &Role) -> bool {
    is_workload(&key.group, &key.kind)
        && match role {
            Role::Resource => true,
            Role::Hook(_) => !matches!(&*key.kind, "Job" | "Pod"),
            Role::Skipped => false,
        }
}

impl Amounts {
    /// What all of a workload's Pods request. A declaration that leaves `replicas` out keeps those of `live`.
    pub fn of_workload(object: &Value, live: Option<&Value>) -> Self {
        fn spec(object: &Value) -> &Value {
            object["spec"].pointer("/jobTemplate/spec").unwrap_or(&object["spec"])
        }
        let count = |object: &Value| {
            let count = ["replicas", "parallelism"].into_iter().find_map(|field| spec(object)[field].as_f64());
            count.map(|count| count as i128)
        };
        let pods = count(object).or_else(|| count(live?)).unwrap_or(1);
        let pod = Self::of_pod(spec(object).pointer("/template/spec").unwrap_or(spec(object)));
        pod.0.into_iter().map(|(name, amount)| (name, amount.saturating_mul(pods))).collect()
    }

    /// The sum over those of the objects that are workloads. Each is paired with the one of the same name in `live`.
    pub fn of_objects(objects: &[Value], live: &[Value]) -> Self {
        let live: BTreeMap<ObjectKey, &Value> = live.iter().map(|object| (ObjectKey::of(object), object)).collect();
        let keyed = objects.iter().map(|object| (ObjectKey::of(object), object));
        let workloads = keyed.filter(|(key, object)| is_counted(key, &Directives::read(object).0.role));
        workloads
            .fold(Self::default(), |sum, (key, object)| sum.plus(&Self::of_workload(object, live.get(&key).copied())))
    }

    /// As the scheduler counts: init containers run one at a time, each beside the sidecars that started before it.
    fn of_pod(pod: &Value) -> Self {
        let (mut lasting, mut peak) = (Self::default(), Self::default());
        for container in items(&pod["initContainers"]) {
            let requested = Self::of_resources(&container["resources"]);
            match container["restartPolicy"] == "Always" {
                true => lasting = lasting.plus(&requested),
                false => peak = peak.at_least(&requested.plus(&lasting)),
            }
        }
        let containers = items(&pod["containers"]).iter().map(|container| Self::of_resources(&container["resources"]));
        let mut total = containers.fold(lasting, |sum, one| sum.plus(&one)).at_least(&peak);
        for (name, limit) in Self::read(&pod["resources"]["limits"]) {
            total.0.entry(name).or_insert(limit);
        }
        total.0.extend(Self::read(&pod["resources"]["requests"]));
        total.plus(&Self::read(&pod["overhead"]).collect())
    }

    /// A limit stands in for a missing request, as it does in Kubernetes.
    fn of_resources(resources: &Value) -> Self {
        let given: BTreeMap<_, _> =
            Self::read(&resources["limits"]).chain(Self::read(&resources["requests"])).collect();
        given.into_iter().collect()
    }

    /// What is no quantity is left to the API server to refuse.
    fn read(quantities: &Value) -> impl Iterator<Item = (String, i128)> {
        quantities.as_object().into_iter().flatten().filter_map(|(name, value)| {
            let text = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned());
            Some((name.clone(), parse_quantity(&text)?))
        })
    }

    pub fn plus(self, other: &Self) -> Self {
        self.combine(other, i128::saturating_add)
    }

    /// The greater of the two, for each resource.
    pub fn at_least(self, other: &Self) -> Self {
        self.combine(other, i128::max)
    }

    fn combine(mut self, other: &Self, combine: fn(i128, i128) -> i128) -> Self {
        for (name, amount) in &other.0 {
            let own = self.0.entry(name.clone()).or_default();
            *own = combine(*own, *amount);
        }
        self.0.into_iter().collect()
    }

    /// Whether there is more of any resource than in `other`.
    pub fn exceeds(&self, other: &Self) -> bool {
        self.0.iter().any(|(name, amount)| other.0.get(name).is_none_or(|limit| amount > limit))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn to_variable(&self) -> Value {
        let mut quantities = StringMap::from(self.clone());
        for name in ALWAYS_PRESENT {
            quantities.entry(name.into()).or_insert_with(|| "0".into());
        }
        json!(quantities)
    }
}

/// A negative request would make room for others, and Kubernetes refuses it only later.
impl FromIterator<(String, i128)> for Amounts {
    fn from_iter<T: IntoIterator<Item = (String, i128)>>(amounts: T) -> Self {
        Self(amounts.into_iter().filter(|(_, amount)| *amount > 0).collect())
    }
}

fn spell(name: &str, billionths: i128) -> String {
    let binary = [("Ti", BILLION << 40), ("Gi", BILLION << 30), ("Mi", BILLION << 20), ("Ki", BILLION << 10)];
    let mut units = binary.into_iter().filter(|_| name != "cpu").chain([("", BILLION), ("m", BILLION / 1000)]);
    let (suffix, unit) = units.find(|(_, unit)| billionths % unit == 0).unwrap_or(("n", 1));
    format!("{}{suffix}", billionths / unit)
}

impl From<Amounts> for StringMap {
    fn from(amounts: Amounts) -> Self {
        amounts.0.iter().map(|(name, amount)| (name.clone(), spell(name, *amount))).collect()
    }
}

impl TryFrom<StringMap> for Amounts {
    type Error = String;

    fn try_from(quantities: StringMap) -> Result<Self, String> {
        let read = |(name, text): (String, String)| {
            Ok((name, parse_quantity(&text).ok_or_else(|| format!("{text:?} is no quantity"))?))
        };
        quantities.into_iter().map(read).collect()
    }
}

impl Requests {
    fn project(&self) -> Result<Amounts, &str> {
        self.others.as_ref().map(|others| self.app.clone().plus(others)).map_err(String::as_str)
    }

    /// A total that is not known is absent, so a rule fails where it needs it, and only there.
    pub(crate) fn to_variable(&self) -> Value {
        let mut variable = json!({"app": self.app.to_variable(), "oldApp": self.old_app.to_variable()});
        if let Ok(project) = self.project() {
            variable["project"] = project.to_variable();
        }
        variable
    }
}

/// Ends the message of a rule that reads `requests`.
impl fmt::Display for Requests {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.project() {
            Ok(project) if project.is_empty() => write!(formatter, "the project would request nothing"),
            Ok(project) => {
                let parts: Vec<_> =
                    project.0.iter().map(|(name, sum)| format!("{name} {}", spell(name, *sum))).collect();
                write!(formatter, "the project would request {}", parts.join(", "))
            }
            Err(why) => write!(formatter, "the project's requests are not known: {why}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_workload_is_counted_as_the_scheduler_counts_it() {
        let cpu = |amount: Value| json!({"resources": {"requests": {"cpu": amount}}});
        let sidecar = json!({"restartPolicy": "Always", "resources": {"limits": {"cpu": 1}}});
        let template = json!({"spec": {"containers": [cpu(json!("250m")), cpu(json!(0.5))]}});
        let live = json!({"spec": {"replicas": 4}});
        for (spec, wanted) in [
            (json!({"replicas": 2, "template": template}), json!({"cpu": "1500m"})),
            (json!({"template": template}), json!({"cpu": "3"})),
            (json!({"replicas": 0, "template": template}), json!({})),
            (json!({"replicas": -3, "template": template}), json!({})),
            (json!({"jobTemplate": {"spec": {"parallelism": 8, "template": template}}}), json!({"cpu": "6"})),
        ] {
            assert_eq!(json!(Amounts::of_workload(&json!({"spec": spec}), Some(&live))), wanted, "{spec}");
        }
        let unrequested = json!({"resources": {"requests": {"cpu": 0}, "limits": {"cpu": 9, "memory": "2048Mi"}}});
        for (pod, wanted) in [
            (json!({"containers": [unrequested]}), json!({"memory": "2Gi"})),
            (json!({"containers": [cpu(json!(1)), cpu(json!(-1)), cpu(json!("lots"))]}), json!({"cpu": "1"})),
            (json!({"initContainers": [cpu(json!(3)), sidecar], "containers": [cpu(json!(1))]}), json!({"cpu": "3"})),
            (json!({"initContainers": [sidecar, cpu(json!(3))], "containers": [cpu(json!(1))]}), json!({"cpu": "4"})),
            (json!({"initContainers": [sidecar], "containers": [cpu(json!(1))]}), json!({"cpu": "2"})),
            (json!({"resources": {"requests": {"cpu": 5}}, "containers": [cpu(json!(1))]}), json!({"cpu": "5"})),
            (json!({"resources": {"limits": {"cpu": 5}}, "overhead": {"cpu": "1m"}}), json!({"cpu": "5001m"})),
        ] {
            assert_eq!(json!(Amounts::of_workload(&json!({"spec": pod}), None)), wanted, "{pod}");
        }
    }

    #[test]
    fn amounts_are_read_back_as_they_were_written() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..2000 {
            let unit = random.choice([1, BILLION / 1000, BILLION, BILLION << 20, i128::MAX]).unwrap();
            let amount = unit.saturating_mul(random.i128(0..1 << 24));
            let amounts: Amounts = ALWAYS_PRESENT.into_iter().map(|name| (name.into(), amount)).collect();
            assert_eq!(serde_json::from_value::<Amounts>(json!(amounts)).unwrap(), amounts);
        }
    }
}
