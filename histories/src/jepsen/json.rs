//! An entry as a JSON object.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use smol_str::ToSmolStr;

use super::Value;
use super::entry::{Entry, Flaw, too_deep};
use crate::MAX_NESTING;

pub fn entry(text: &[u8], entry: &mut Entry) -> Result<usize, Flaw> {
    let mut stream = serde_json::Deserializer::from_slice(text).into_iter();
    match stream.next().ok_or(Flaw::Short)? {
        Ok(Object(object)) => {
            *entry = object;
            Ok(stream.byte_offset())
        }
        Err(error) if error.is_eof() => Err(Flaw::Short),
        Err(error) => {
            let lines = text.split_inclusive(|&byte| byte == b'\n');
            let above = lines.take(error.line().saturating_sub(1));
            let place = format!(" at line {} column {}", error.line(), error.column());
            Err(Flaw::Broken {
                offset: above.map(<[u8]>::len).sum(),
                cause: super::value::brief(error.to_string().trim_end_matches(&place)),
            })
        }
    }
}

#[derive(Default)]
struct Object(Entry);

impl<'de> serde::Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Object {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object with a process, a type and an f")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = map.next_entry_seed(Inside(1), Inside(1))? {
            if let Some(field) = key.name().and_then(|name| self.0.field(name.as_bytes())) {
                *field = value;
            }
        }
        Ok(self)
    }
}

/// Reads a value that stands inside this many others.
#[derive(Clone, Copy)]
struct Inside(usize);

impl Inside {
    fn deeper<E: Error>(self) -> Result<Self, E> {
        match self.0 < MAX_NESTING {
            true => Ok(Self(self.0 + 1)),
            false => Err(E::custom(too_deep())),
        }
    }
}

impl<'de> DeserializeSeed<'de> for Inside {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Inside {
    type Value = Value;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Nil)
    }

    fn visit_bool<E>(self, truth: bool) -> Result<Value, E> {
        Ok(Value::Atom(truth.to_smolstr()))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(Value::Int(number))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(i64::try_from(number).map_or_else(|_| Value::Atom(number.to_smolstr()), Value::Int))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(Value::Atom(format!("{number:?}").into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(Value::text(text))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        let inside = self.deeper()?;
        let items = std::iter::from_fn(|| list.next_element_seed(inside).transpose());
        items.collect::<Result<_, _>>().map(Value::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let inside = self.deeper()?;
        let pairs = std::iter::from_fn(|| map.next_entry_seed(inside, inside).transpose());
        pairs.collect::<Result<_, _>>().map(Value::map)
    }
}
