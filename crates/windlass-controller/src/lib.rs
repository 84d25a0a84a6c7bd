//! The loops for Applications and ApplicationSets.
