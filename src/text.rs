//! Reading the small files that people edit.

use crate::error::OrMisuse;
use anyhow::Result;
use std::{fs::File, io::Read, path::Path};

const LARGEST_FILE: u64 = 16 << 20;

pub fn read(path: &Path) -> Result<String> {
    let mut text = String::new();
    let file = File::open(path).or_misuse(path.display())?;
    let decoded = encoding_rs_io::DecodeReaderBytesBuilder::new()
        .strip_bom(true)
        .build(file);
    decoded
        .take(LARGEST_FILE + 1)
        .read_to_string(&mut text)
        .or_misuse(path.display())?;
    if text.len() as u64 > LARGEST_FILE {
        crate::misuse!("{}: larger than the limit of 16 MiB", path.display());
    }
    Ok(text)
}
