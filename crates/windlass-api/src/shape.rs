//! The serde conventions that every resource shares.

/// Declares structs in Argo CD's JSON shape: camelCase names, empty fields left out, and `null` read as empty.
/// A field marked `[required]` is always written, and the CRD demands it.
macro_rules! shapes {
    ($(
        $(#[$meta:meta])*
        pub struct $name:ident {
            $( $(#[$field_meta:meta])* $([$required:ident])? pub $field:ident: $type:ty, )*
        }
    )*) => {$(
        shapes!(@fields [$(#[$meta])*] $name [] $( { [$(#[$field_meta])*] [$($required)?] $field $type } )*);
    )*};
    (@fields $meta:tt $name:ident [$($done:tt)*] { [$($field_meta:tt)*] [] $field:ident $type:ty } $($rest:tt)*) => {
        shapes!(@fields $meta $name [
            $($done)*
            $($field_meta)*
            #[serde(default, deserialize_with = "crate::shape::null_as_empty")]
            #[serde(skip_serializing_if = "crate::shape::is_empty")]
            pub $field: $type,
        ] $($rest)*);
    };
    (@fields $meta:tt $name:ident [$($done:tt)*] { [$($field_meta:tt)*] [required] $field:ident $type:ty } $($rest:tt)*) => {
        shapes!(@fields $meta $name [
            $($done)*
            $($field_meta)*
            #[serde(default, deserialize_with = "crate::shape::null_as_empty")]
            #[schemars(extend("x-required" = true))]
            pub $field: $type,
        ] $($rest)*);
    };
    (@fields [$($meta:tt)*] $name:ident [$($done:tt)*]) => {
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(rename_all = "camelCase")]
        $($meta)*
        pub struct $name { $($done)* }
    };
}

/// Declares an enum that is a plain string in JSON. Text that names no variant is read as the first one, so that a
/// value stored by another controller never makes an object unreadable.
macro_rules! words {
    ($(
        $(#[$meta:meta])*
        pub enum $name:ident { $(#[$first_meta:meta])* $first:ident, $( $(#[$variant_meta:meta])* $variant:ident, )* }
    )*) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name { $(#[$first_meta])* #[default] $first, $( $(#[$variant_meta])* $variant, )* }

        impl $name {
            pub fn as_str(self) -> &'static str {
                match self { Self::$first => stringify!($first), $( Self::$variant => stringify!($variant), )* }
            }

            /// The variant with exactly this name.
            pub fn named(text: &str) -> Option<Self> {
                [Self::$first, $( Self::$variant, )*].into_iter().find(|word| word.as_str() == text)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(self.as_str())
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                Ok(Self::named(&String::deserialize(deserializer)?).unwrap_or_default())
            }
        }

        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({"type": "string"})
            }
        }
    )*};
}

pub(crate) fn is_empty<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

pub(crate) fn null_as_empty<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: serde::Deserializer<'de>,
    T: Default + serde::Deserialize<'de>,
{
    <Option<T> as serde::Deserialize>::deserialize(deserializer).map(Option::unwrap_or_default)
}
