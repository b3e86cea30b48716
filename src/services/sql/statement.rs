//! Step names for SQL statements.

use picklock_nemesis::link::Label;
use regex::bytes::Regex;
use std::sync::LazyLock;

/// A comment, a string, or a word with the bracket that makes it a call.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s-u)/\*.*?\*/|(--|#)[^\n]*|'([^'\\]|\\.)*'|[A-Za-z]\w*(\s*\()?")
        .expect("the pattern is valid")
});

static LOCK_FUNCTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?ix-u)^( (get|release|is_free|is_used)_lock | release_all_locks
                  | pg_(try_)?advisory_(xact_)?(un)?lock(_shared|_all)? ) \s*\($",
    )
    .expect("the pattern is valid")
});

/// The first lock function that the statement calls, or else its verb. An empty one is a ping.
pub fn label(sql: &[u8]) -> Label {
    let words = || {
        let tokens = TOKEN.find_iter(sql).map(|token| token.as_bytes());
        tokens.filter(|token| token[0].is_ascii_alphabetic())
    };
    let function = words().find(|word| word.ends_with(b"(") && LOCK_FUNCTION.is_match(word));
    let Some(word) = function.or_else(|| words().next()) else {
        return Label::heartbeat("ping");
    };
    let name = String::from_utf8_lossy(word).to_uppercase();
    let name = name.trim_end_matches('(').trim_end();
    // Each as its own manual writes it.
    Label::new(if name.starts_with("PG_") {
        name.to_lowercase()
    } else {
        name.to_owned()
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_hold_no_keys_or_values() {
        for (sql, name) in [
            ("select * from locks where name = 'a' for update", "SELECT"),
            ("/* id 17 */ -- why\n Insert into t values (1)", "INSERT"),
            ("(SELECT(1))", "SELECT"),
            ("SELECT get_lock ('a', 1)", "GET_LOCK"),
            ("SELECT 'it\\'s GET_LOCK(' AS get_lock", "SELECT"),
            (
                "SELECT pg_catalog.PG_TRY_ADVISORY_LOCK($1)",
                "pg_try_advisory_lock",
            ),
            (
                "BEGIN; SELECT pg_advisory_xact_lock(1)",
                "pg_advisory_xact_lock",
            ),
            ("-- ping", "ping"),
        ] {
            assert_eq!(super::label(sql.as_bytes()).name, name, "{sql}");
        }
    }
}
