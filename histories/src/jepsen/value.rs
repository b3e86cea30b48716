//! The data that operations carry.

use std::fmt;

use smol_str::SmolStr;

/// An EDN or JSON value. Values that Clojure holds equal are equal here, and print as EDN.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Value {
    #[default]
    Nil,
    Int(i64),
    Text(SmolStr),
    /// Without its colon.
    Keyword(SmolStr),
    /// A boolean, symbol, character or other number, compared as it is written.
    Atom(SmolStr),
    /// A vector or a list.
    List(Vec<Value>),
    /// Sorted.
    Set(Vec<Value>),
    /// Sorted.
    Map(Vec<(Value, Value)>),
}

impl Value {
    pub fn text(text: &str) -> Self {
        Self::Text(text.into())
    }

    pub(super) fn map(mut pairs: Vec<(Value, Value)>) -> Self {
        pairs.sort();
        Self::Map(pairs)
    }

    /// A keyword's name, or the string that stands for it in JSON.
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Keyword(name) | Self::Text(name) => Some(name),
            _ => None,
        }
    }

    /// The elements of a list, or none.
    pub fn items(&self) -> &[Value] {
        match self {
            Self::List(items) => items,
            _ => &[],
        }
    }

    /// The value under a name in a map.
    pub fn get(&self, name: &str) -> Option<&Value> {
        let Self::Map(pairs) = self else { return None };
        let (_, value) = pairs.iter().find(|(key, _)| key.name() == Some(name))?;
        Some(value)
    }

    /// The start of the printed form, short enough for a message and safe for a terminal.
    pub fn brief(&self) -> String {
        brief(&self.to_string())
    }
}

/// Keeps both ends of a long text: strings that grow differ at the end.
pub(super) fn brief(text: &str) -> String {
    const KEPT: usize = 48;
    let length = text.chars().count();
    let mut brief = String::new();
    for (index, character) in text.chars().enumerate() {
        if index < KEPT || index + KEPT >= length {
            match character {
                '"' | '\'' | '\\' => brief.push(character),
                _ => brief.extend(character.escape_debug()),
            }
        } else if index == KEPT {
            brief.push('…');
        }
    }
    brief
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (open, items, close): (_, Vec<&Value>, _) = match self {
            Self::Nil => return out.write_str("nil"),
            Self::Int(number) => return write!(out, "{number}"),
            Self::Text(text) => return write!(out, "{}", serde_json::Value::from(text.as_str())),
            Self::Keyword(name) => return write!(out, ":{name}"),
            Self::Atom(text) => return out.write_str(text),
            Self::List(items) => ("[", items.iter().collect(), "]"),
            Self::Set(items) => ("#{", items.iter().collect(), "}"),
            Self::Map(pairs) => ("{", pairs.iter().flat_map(|(k, v)| [k, v]).collect(), "}"),
        };
        out.write_str(open)?;
        for (index, item) in items.iter().enumerate() {
            write!(out, "{}{item}", if index == 0 { "" } else { " " })?;
        }
        out.write_str(close)
    }
}
