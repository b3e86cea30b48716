//! Links release builds statically where the system can. Loading OpenSSL and relocating the program
//! take longer than checking most histories, and every client of a run is a process too.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// Each library that rustc asks for, and the archive that stands in for it.
const ARCHIVES: [(&str, &str); 4] = [
    ("ssl", "ssl"),
    ("crypto", "crypto"),
    ("m", "m"),
    ("gcc_s", "gcc_eh"),
];

/// Any of these may bring other libraries than the system's, so it keeps the link as it is.
const CHOICES: [&str; 7] = [
    "PICKLOCK_DYNAMIC",
    "OPENSSL_DIR",
    "OPENSSL_LIB_DIR",
    "OPENSSL_STATIC",
    "LIBRARY_PATH",
    "RUSTC_LINKER",
    "CARGO_ENCODED_RUSTFLAGS",
];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    for name in CHOICES {
        println!("cargo::rerun-if-env-changed={name}");
    }
    let variable = |name: &str| env::var(name).unwrap_or_default();
    let folder = PathBuf::from(variable("OUT_DIR"));
    let wanted = variable("PROFILE") == "release"
        && variable("TARGET").ends_with("-linux-gnu")
        && variable("TARGET") == variable("HOST")
        && CHOICES.iter().all(|name| variable(name).is_empty());
    if wanted && offer_archives(&folder).is_some() {
        for argument in ["-static", "-no-pie", &format!("-L{}", folder.display())] {
            println!("cargo::rustc-link-arg-bins={argument}");
        }
    }
}

/// rustc asks for shared libraries, but a linker takes an archive from a folder that it searches
/// first. `None` if an archive is missing or needs others.
fn offer_archives(folder: &Path) -> Option<()> {
    let searched_earlier = output(Command::new("pkg-config").args(["--libs-only-L", "openssl"]))?;
    searched_earlier.is_empty().then_some(())?;
    let path = |archive| output(Command::new("cc").arg(format!("-print-file-name=lib{archive}.a")));
    for (library, archive) in ARCHIVES {
        let script = format!("INPUT(\"{}\")", path(archive)?);
        fs::write(folder.join(format!("lib{library}.a")), script).ok()?;
    }
    let group = [path("c")?, path("gcc")?, path("gcc_eh")?].join("\" \"");
    fs::write(folder.join("libc.a"), format!("GROUP(\"{group}\")")).ok()?;

    let probe = "void *SSL_CTX_new(void *); int main(void) { return !!SSL_CTX_new(0); }";
    fs::write(folder.join("probe.c"), probe).ok()?;
    let arguments = "probe.c -o probe -static -L. -lssl -lcrypto -lm -lgcc_s".split(' ');
    output(Command::new("cc").args(arguments).current_dir(folder))?;
    output(&mut Command::new(folder.join("probe"))).map(drop)
}

fn output(command: &mut Command) -> Option<String> {
    let output = command.output().ok()?;
    let text = String::from_utf8(output.stdout).ok()?;
    output.status.success().then(|| text.trim().to_owned())
}
