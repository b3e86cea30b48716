//! Finding MySQL or MariaDB, and starting it on a fresh data folder.

use crate::services::Site;
use crate::services::sql::{Connections, MAX_CONNECTIONS, Template, output, user_id};
use crate::tools::{self, Tool};
use anyhow::{Context, Result};
use picklock_nemesis::process::Server;
use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use tokio::process::Command;

pub const MYSQLD: Tool = Tool {
    name: "MySQL or MariaDB",
    find: || {
        let find = |name| tools::program("MYSQLD", name, &["/usr/sbin".into()]);
        fs::canonicalize(find("mysqld").or_else(|| find("mariadbd"))?).ok()
    },
    install: "with `scripts/setup mysql` or `apt-get install mariadb-server-core mariadb-client-core`, \
              or put mysqld on the PATH or its path in MYSQLD",
};

/// Leaves no account but ours that anyone could log in to.
const ACCOUNTS: &str = "\
    FLUSH PRIVILEGES;\n\
    CREATE DATABASE picklock;\n\
    CREATE USER picklock@'127.0.0.1';\n\
    GRANT ALL ON picklock.* TO picklock@'127.0.0.1';\n\
    DROP USER root@localhost;\n";

const SETTINGS: &[&str] = &[
    "--skip-name-resolve",
    // Some libraries move to the Unix socket if there is one, and so would leave their link.
    "--socket=",
    "--skip-log-bin",
    "--local-infile=OFF",
    "--performance-schema=OFF",
    "--innodb-buffer-pool-size=32M",
    "--innodb-use-native-aio=OFF",
    // Written at each commit. A killed process loses nothing that it has written, synced or not.
    "--innodb-flush-log-at-trx-commit=2",
];

const MARIADB_SETTINGS: &[&str] = &["--skip-ssl", "--innodb-log-file-size=8M", "--debug-no-sync"];

const MYSQL_SETTINGS: &[&str] = &[
    "--tls-version=",
    "--auto-generate-certs=OFF",
    // A second protocol, on a fixed port of every interface.
    "--loose-mysqlx=OFF",
    "--loose-innodb-redo-log-capacity=32M",
    "--innodb-flush-method=nosync",
    "--innodb-doublewrite=OFF",
];

struct Installation {
    mysqld: PathBuf,
    is_mariadb: bool,
    /// Holds the folder `data`, and the server's temporary files.
    folder: PathBuf,
}

pub async fn launch(
    site: Site<'_>,
    address: SocketAddr,
    connections: Connections,
) -> Result<Server> {
    let mysqld = MYSQLD.require()?;
    let mut ask = Command::new(&mysqld);
    ask.args(["--no-defaults", "--version"]);
    let version = output(ask, "").await?;
    let installation = Installation {
        mysqld,
        is_mariadb: version.contains("MariaDB"),
        folder: site.data.to_owned(),
    };
    let data = site.data.join("data");
    fs::create_dir(&data)?;
    Template::new("mysql", (version, ACCOUNTS, installation.settings()))
        .fill(&data, None, installation.initialise())
        .await?;
    site.launch(0, move || {
        connections.forget_all();
        let mut command = installation.command(&installation.mysqld);
        command.args([
            format!("--bind-address={}", address.ip()),
            format!("--port={}", address.port()),
            format!("--max-connections={MAX_CONNECTIONS}"),
            "--pid-file=server.pid".into(),
        ]);
        command
    })
    .await
}

impl Installation {
    fn settings(&self) -> Vec<&'static str> {
        let own = if self.is_mariadb {
            MARIADB_SETTINGS
        } else {
            MYSQL_SETTINGS
        };
        [SETTINGS, own].concat()
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.folder)
            // A starting server deletes what looks like its own in the temporary folder.
            .env("TMPDIR", &self.folder)
            .args(["--no-defaults", "--datadir=./data"])
            .args(self.settings())
            .args((user_id() == 0).then_some("--user=root"));
        command
    }

    async fn initialise(&self) -> Result<()> {
        let mut mysqld = self.command(&self.mysqld);
        if self.is_mariadb {
            output(self.mariadb_installer()?, "").await?;
            mysqld.arg("--bootstrap");
            output(mysqld, ACCOUNTS).await?;
        } else {
            let accounts = self.folder.join("accounts.sql");
            fs::write(&accounts, ACCOUNTS)?;
            mysqld
                .args(["--initialize-insecure", "--init-file"])
                .arg(accounts);
            output(mysqld, "").await?;
        }
        Ok(())
    }

    fn mariadb_installer(&self) -> Result<Command> {
        let base = self.mysqld.ancestors().nth(2).unwrap_or(Path::new("/"));
        let installer = ["bin", "scripts"]
            .map(|folder| base.join(folder).join("mariadb-install-db"))
            .into_iter()
            .find(|installer| installer.exists())
            .with_context(|| {
                format!("mariadb-install-db was not found under {}", base.display())
            })?;
        let mut command = self.command(&installer);
        command
            .arg(format!("--basedir={}", base.display()))
            .arg("--skip-test-db");
        Ok(command)
    }
}
