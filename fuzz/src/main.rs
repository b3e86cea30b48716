//! Feeds arbitrary bytes to every reader. None may panic, hang or blame a line that is not there.

#![no_main]

use picklock_histories::jepsen::{self, Format, Syntax, Value};
use picklock_histories::{ReadError, Reader};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let outcome = read(bytes);
    if let Err(error) = &outcome {
        let lines = bytes.split(|byte| b"\r\n".contains(byte)).count() as u64;
        assert!((1..=lines + 1).contains(&error.line), "{error}");
    }
});

fn read(bytes: &[u8]) -> Result<(), ReadError> {
    match jepsen::recognise(bytes)? {
        (Format::Picklock, input) => {
            let mut reader = Reader::new(input)?;
            while reader.next_event()?.is_some() {}
            Ok(())
        }
        (Format::Jepsen(syntax), input) => {
            let (ending, _) = jepsen::read(syntax, input, |operation| {
                let completed = operation.completed;
                assert!(completed.is_none_or(|place| place.index > operation.invoked.index));
                [operation.key, operation.input, operation.output]
                    .into_iter()
                    .for_each(inspect);
                Ok(())
            })?;
            assert!(ending.doubtful_line.is_none() || syntax == Syntax::Log);
            Ok(())
        }
    }
}

fn inspect(value: Value<'_>) {
    assert!(!value.brief().contains(char::is_control));
    let parts = value.array::<2>().into_iter().flatten();
    parts.chain(value.get("client")).for_each(inspect);
}
