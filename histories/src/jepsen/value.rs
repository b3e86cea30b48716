//! The data that operations carry.

use std::borrow::Cow;

use super::scanner::{Scanner, TUPLE};

/// An EDN or JSON value: a view of its text, taken apart only as far as it is asked about.
#[derive(Clone, Copy, Debug)]
pub struct Value<'a> {
    /// One whole value, never empty.
    text: &'a str,
    json: bool,
}

impl Default for Value<'_> {
    fn default() -> Self {
        Self::NIL
    }
}

impl<'a> Value<'a> {
    pub const NIL: Self = Self::scanned("nil", false);

    pub(super) const fn scanned(text: &'a str, json: bool) -> Self {
        Self { text, json }
    }

    pub(super) fn source(self) -> &'a str {
        self.text
    }

    pub(super) fn is_json(self) -> bool {
        self.json
    }

    /// Reads a text that holds one EDN value and nothing else.
    pub fn parse(text: &'a str) -> Result<Self, String> {
        let mut scanner = Scanner::new(text, false);
        match scanner.value(0) {
            Ok(value) if scanner.peek().is_err() => Ok(value),
            Ok(_) => Err("more than one value".into()),
            Err(flaw) => Err(flaw.to_string()),
        }
    }

    #[inline]
    pub fn is_nil(self) -> bool {
        self.text == "nil" || self.json && self.text == "null"
    }

    pub fn integer(self) -> Option<i64> {
        self.text
            .strip_suffix('N')
            .unwrap_or(self.text)
            .parse()
            .ok()
    }

    #[inline]
    pub fn string(self) -> Option<Cow<'a, str>> {
        let inside = self.text.strip_prefix('"')?.strip_suffix('"')?;
        if !inside.as_bytes().contains(&b'\\') {
            return Some(inside.into());
        }
        // Clojure's escapes are JSON's. A regular expression has others, and stays as written.
        Some(serde_json::from_str(self.text).map_or(inside.into(), Cow::Owned))
    }

    /// A keyword's name, or the string that stands for it in JSON.
    #[inline]
    pub fn name(self) -> Option<&'a str> {
        let quoted = || self.text.strip_prefix('"')?.strip_suffix('"');
        self.text.strip_prefix(':').or_else(quoted)
    }

    /// What stands between the brackets, of which the first is `skip` bytes in.
    #[inline]
    fn inside(self, skip: usize) -> impl Iterator<Item = Self> {
        let mut scanner = Scanner::new(self.text, self.json);
        scanner.at = skip + 1;
        std::iter::from_fn(move || scanner.value(0).ok())
    }

    /// The elements of a vector or list.
    #[inline]
    pub fn items(self) -> Option<impl Iterator<Item = Self>> {
        self.text.starts_with(['[', '(']).then(|| self.inside(0))
    }

    /// The elements of a vector or list of just this length.
    #[inline]
    pub fn array<const LENGTH: usize>(self) -> Option<[Self; LENGTH]> {
        let mut array = [Self::NIL; LENGTH];
        if let Some(mut items) = self.items() {
            for item in &mut array {
                *item = items.next()?;
            }
            return items.next().is_none().then_some(array);
        }
        let record = Self::scanned(self.text.strip_prefix(TUPLE)?, false);
        [record.get("key")?, record.get("value")?][..]
            .try_into()
            .ok()
    }

    /// The value under a name in a map.
    #[inline]
    pub fn get(self, name: &str) -> Option<Self> {
        let mut inside = self.text.starts_with('{').then(|| self.inside(0))?;
        loop {
            let (key, value) = (inside.next()?, inside.next()?);
            if key.name() == Some(name) {
                return Some(value);
            }
        }
    }

    /// As EDN, and the same for values that Clojure holds equal. Numbers that are not integers
    /// stay as they are written.
    #[inline]
    pub fn canonical(self) -> Cow<'a, str> {
        match self.text.as_bytes() {
            [b'1'..=b'9', .., b'0'..=b'9'] | [b'0'..=b'9'] | [b':', ..] | b"nil" => {
                self.text.into()
            }
            text @ [b'"', ..] if !text.iter().any(|&byte| byte == b'\\' || byte < b' ') => {
                self.text.into()
            }
            _ => self.rewritten().into(),
        }
    }

    fn rewritten(self) -> String {
        let all = |skip| self.inside(skip).map(Self::canonical).collect::<Vec<_>>();
        let sorted = |mut items: Vec<Cow<'_, str>>| {
            items.sort();
            items.join(" ")
        };
        match self.text.as_bytes() {
            [b'[' | b'(', ..] => format!("[{}]", all(0).join(" ")),
            [b'#', b'{', ..] => format!("#{{{}}}", sorted(all(1))),
            [b'{', ..] => {
                let pairs = all(0).chunks(2).map(|pair| pair.join(" ").into()).collect();
                format!("{{{}}}", sorted(pairs))
            }
            _ if self.is_nil() => "nil".into(),
            _ => match (self.string(), self.integer(), self.array()) {
                (Some(text), ..) => quoted(&text),
                (_, Some(number), _) => number.to_string(),
                (.., Some([key, value])) => format!("[{} {}]", key.canonical(), value.canonical()),
                _ => self.text.into(),
            },
        }
    }

    /// See [`brief`].
    pub fn brief(self) -> String {
        brief(&self.canonical())
    }
}

/// A text as an EDN string.
pub fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Short enough for a message and safe for a terminal. Both ends of a long text are kept, since
/// strings that grow differ at the end.
pub fn brief(text: &str) -> String {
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
