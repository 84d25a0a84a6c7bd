//! A compiled expression.

use std::sync::Arc;

use super::functions::Function;

pub struct Program {
    pub(super) root: Tree,
    /// How many places the nodes have taken for loop variables, results and indexes.
    pub(super) slots: usize,
    pub reads_requests: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Variable {
    App,
    Cluster,
    OldApp,
    Objects,
    Requests,
    Changes,
    Verb,
    Object,
    OldObject,
}

impl Variable {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::App => "app",
            Self::Cluster => "cluster",
            Self::OldApp => "oldApp",
            Self::Objects => "objects",
            Self::Requests => "requests",
            Self::Changes => "changes",
            Self::Verb => "verb",
            Self::Object => "object",
            Self::OldObject => "oldObject",
        }
    }
}

pub type Slot = usize;
pub type Tree = Arc<Node>;

pub struct Node {
    pub op: Op,
    /// What the value varies with: bit 0 for the object or change at hand, and a bit for each enclosing variable.
    pub varies: u64,
    pub height: usize,
    /// Where the result is kept, if it varies with nothing.
    pub kept: Option<Slot>,
}

pub enum Op {
    Text(String),
    Literal(cel::Value),
    Type(&'static str),
    Variable(Variable),
    Local(Slot),
    /// `a.b`, `a[b]`, and with `is_optional`, `a.?b` and `a[?b]`.
    Get {
        from: Tree,
        key: Tree,
        is_optional: bool,
    },
    Has {
        from: Tree,
        key: Tree,
    },
    /// Each with whether it is optional.
    List(Vec<(Tree, bool)>),
    Map(Vec<(Tree, Tree, bool)>),
    /// `||` is decided by `true`, and `&&` by `false`.
    Logic {
        decided_by: bool,
        left: Tree,
        right: Tree,
    },
    Choose {
        condition: Tree,
        then: Tree,
        otherwise: Tree,
    },
    /// `a.or(b)`, and with `unwraps`, `a.orValue(b)`.
    Or {
        optional: Tree,
        fallback: Tree,
        unwraps: bool,
    },
    /// `index` is set where the collection varies with nothing.
    In {
        item: Tree,
        collection: Tree,
        index: Option<Slot>,
    },
    Bind {
        kind: BindKind,
        value: Tree,
        local: Slot,
        body: Tree,
    },
    Loop(Loop),
    Call(Function, Vec<Tree>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum BindKind {
    Plain,
    OptMap,
    OptFlatMap,
}

#[derive(Clone, Copy, PartialEq)]
pub enum LoopKind {
    All,
    Exists,
    ExistsOne,
    /// `filter`, `map` and `transformList`.
    Collect,
    SortBy,
}

pub struct Loop {
    pub kind: LoopKind,
    pub range: Tree,
    /// With two variables, the first takes the position or the key.
    pub first: Slot,
    pub second: Option<Slot>,
    pub condition: Option<Tree>,
    pub transform: Option<Tree>,
    pub joins: Vec<Join>,
}

/// A term `key == wanted` that a loop's condition needs, where `key` varies only with the loop's item and `wanted`
/// does not. An index by `key` lets the loop visit only the items that can match.
pub struct Join {
    pub key: Tree,
    pub wanted: Tree,
    pub index: Slot,
}
