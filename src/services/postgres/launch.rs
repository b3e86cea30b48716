//! Finding PostgreSQL, and starting it on a fresh data folder.

use crate::services::sql::{MAX_CONNECTIONS, Template, output, user_id};
use crate::tools::{self, Tool};
use anyhow::{Context, Result};
use std::fs::{self, DirBuilder, Permissions};
use std::net::SocketAddr;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt, chown};
use std::path::{Path, PathBuf};
use tokio::process::Command;

pub const POSTGRES: Tool = Tool {
    name: "PostgreSQL",
    find: || fs::canonicalize(tools::program("POSTGRES", "postgres", &debian_folders())?).ok(),
    install: "with `scripts/setup postgres` or `apt-get install postgresql`, \
              or put postgres on the PATH or its path in POSTGRES",
};

/// The user and group that stand in for root, whom PostgreSQL refuses.
const NOBODY: u32 = 65534;

const INITDB: &[&str] = &[
    "--username=postgres",
    "--auth=reject",
    "--no-locale",
    "--encoding=UTF8",
    "--no-sync",
    "--wal-segsize=1",
];

/// Statements, by the database that they are run in.
const ACCOUNTS: [(&str, &str); 2] = [
    (
        "template1",
        "CREATE ROLE picklock LOGIN\nCREATE DATABASE picklock OWNER picklock\n",
    ),
    // The other databases would be most of what each run copies.
    (
        "picklock",
        "UPDATE pg_database SET datistemplate = false\n\
         DROP DATABASE template0\nDROP DATABASE template1\nDROP DATABASE postgres\n",
    ),
];

const ACCESS: &str = "host picklock picklock 127.0.0.1/32 trust\n";

/// A commit is still written before it is acknowledged, and a killed process loses nothing that
/// it has written. Files in the data folder stand in for `/dev/shm`, which a kill would litter.
const SETTINGS: &str = "\
    unix_socket_directories = ''\n\
    fsync = off\n\
    dynamic_shared_memory_type = mmap\n\
    shared_buffers = 16MB\n\
    jit = off\n";

/// Newest first.
fn debian_folders() -> Vec<PathBuf> {
    let entries = fs::read_dir("/usr/lib/postgresql").into_iter().flatten();
    let mut versions: Vec<u32> = entries
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .collect();
    versions.sort_unstable();
    let folder = |version| format!("/usr/lib/postgresql/{version}/bin").into();
    versions.into_iter().rev().map(folder).collect()
}

/// A data folder and the programs that work on it.
pub struct Cluster {
    postgres: PathBuf,
    data: PathBuf,
    owner: Option<u32>,
}

impl Cluster {
    pub async fn create(folder: &Path) -> Result<Self> {
        let cluster = Self {
            postgres: POSTGRES.require()?,
            data: std::path::absolute(folder.join("data"))?,
            owner: (user_id() == 0).then_some(NOBODY),
        };
        DirBuilder::new().mode(0o700).create(&cluster.data)?;
        if cluster.owner.is_some() {
            fs::set_permissions(folder, Permissions::from_mode(0o711))?;
            chown(&cluster.data, cluster.owner, cluster.owner)?;
        }
        let recipe = (
            cluster.version().await?,
            &cluster.postgres,
            INITDB,
            ACCOUNTS,
            ACCESS,
            SETTINGS,
        );
        Template::new("postgres", recipe)
            .fill(&cluster.data, cluster.owner, cluster.initialise())
            .await?;
        Ok(cluster)
    }

    /// The command for a server, of which no other may be running.
    pub fn server(&self, address: SocketAddr) -> Command {
        self.disown_shared_memory();
        // A killed server's process id may have gone to another, which would pass for it.
        let _ = fs::remove_file(self.data.join("postmaster.pid"));
        let mut command = self.command(&self.postgres);
        command.args([
            format!("--listen_addresses={}", address.ip()),
            format!("--port={}", address.port()),
            format!("--max_connections={MAX_CONNECTIONS}"),
        ]);
        command
    }

    /// Every server makes one System V segment, which outlives a kill. Marked as removed, it stays
    /// for as long as the server does and no longer.
    pub fn disown_shared_memory(&self) -> Option<()> {
        let notes = fs::read_to_string(self.data.join("postmaster.pid")).ok()?;
        let mut numbers = notes.lines().nth(6)?.split_whitespace();
        let mut number = || numbers.next()?.parse::<u64>().ok();
        let (key, id) = (number()? as libc::key_t, number()? as libc::c_int);
        // SAFETY: plain system calls. The first makes sure that the id is still that segment's.
        unsafe {
            if libc::shmget(key, 0, 0) == id {
                libc::shmctl(id, libc::IPC_RMID, std::ptr::null_mut());
            }
        }
        Some(())
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.data)
            .env("PGDATA", &self.data)
            .env("LC_ALL", "C");
        if let Some(owner) = self.owner {
            command.uid(owner).gid(owner);
        }
        command
    }

    async fn version(&self) -> Result<String> {
        let mut ask = self.command(&self.postgres);
        ask.arg("--version");
        output(ask, "").await.with_context(|| match self.owner {
            Some(_) => format!(
                "PostgreSQL refuses root, so the user nobody must be able to reach {} and {} (see TMPDIR)",
                self.postgres.display(),
                self.data.display()
            ),
            None => "PostgreSQL does not run".into(),
        })
    }

    async fn initialise(&self) -> Result<()> {
        let mut initdb = self.command(&self.postgres.with_file_name("initdb"));
        initdb.args(INITDB);
        output(initdb, "").await?;
        fs::write(self.data.join("pg_hba.conf"), ACCESS)?;
        fs::write(self.data.join("postgresql.auto.conf"), SETTINGS)?;
        for (database, statements) in ACCOUNTS {
            let mut alone = self.command(&self.postgres);
            alone.args(["--single", "--exit_on_error=on", database]);
            output(alone, statements).await?;
        }
        Ok(())
    }
}

impl Drop for Cluster {
    /// For a server that was interrupted before it was first probed.
    fn drop(&mut self) {
        self.disown_shared_memory();
    }
}
