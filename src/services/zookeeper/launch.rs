//! Finding ZooKeeper, and starting one server with timers that suit the lease.

use super::dialect::ElectionDialect;
use crate::services::Site;
use crate::tools::{self, Tool};
use anyhow::Result;
use picklock_nemesis::link::Opaque;
use picklock_nemesis::process::{Port, Server};
use std::ffi::OsString;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};
use tokio::process::Command;

const DEBIAN_JAR: &str = "/usr/share/java/zookeeper.jar";
const DEBIAN_LOGGER: &str = "/usr/share/java/slf4j-simple.jar";
/// A leader opens its quorum port a moment after its followers have learnt that it won.
const LEADER_PATIENCE: Duration = Duration::from_secs(1);

const JVM_FLAGS: &[&str] = &[
    "-Xms32m",
    "-Xmx512m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-XX:-UsePerfData",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dzookeeper.jmx.log4j.disable=true",
];

/// For the loggers that Apache's own builds bring; unconfigured, they log everything or nothing.
const LOGGER_FILES: [(&str, &str); 2] = [
    (
        "logback.xml",
        r#"<configuration><appender name="out" class="ch.qos.logback.core.ConsoleAppender">
<encoder><pattern>%d %p %m%n</pattern></encoder></appender>
<root level="INFO"><appender-ref ref="out"/></root></configuration>"#,
    ),
    (
        "log4j.properties",
        "log4j.rootLogger=INFO, out\nlog4j.appender.out=org.apache.log4j.ConsoleAppender\n\
         log4j.appender.out.layout=org.apache.log4j.TTCCLayout\n",
    ),
];

pub const JAVA: Tool = Tool {
    name: "Java",
    find: || {
        let in_home = env::var_os("JAVA_HOME")
            .and_then(|home| which::which(Path::new(&home).join("bin/java")).ok());
        in_home.or_else(|| tools::program("JAVA", "java", &[]))
    },
    install: "with `scripts/setup zookeeper` or `apt-get install default-jre-headless`",
};

pub const ZOOKEEPER: Tool = Tool {
    name: "ZooKeeper",
    find: || match env::var_os("ZOOKEEPER_HOME").filter(|home| !home.is_empty()) {
        Some(home) => fs::canonicalize(Path::new(&home).join("lib")).ok(),
        None => Some(PathBuf::from(DEBIAN_JAR)).filter(|jar| jar.exists()),
    },
    install: "with `scripts/setup zookeeper` or `apt-get install libzookeeper-java`, \
              or set ZOOKEEPER_HOME to an unpacked release (3.5 or later), the folder that holds lib",
};

pub struct Ports {
    pub client: Port,
    quorum: Port,
    election: Port,
}

impl Ports {
    pub fn reserve() -> Result<Self> {
        Ok(Self {
            client: Port::reserve()?,
            quorum: Port::reserve()?,
            election: Port::reserve()?,
        })
    }
}

pub struct Installation {
    java: PathBuf,
    classpath: OsString,
}

impl Installation {
    pub fn find() -> Result<Self> {
        let found = ZOOKEEPER.require()?;
        let jars = if found.is_dir() {
            [found.join("*"), ".".into()]
        } else {
            [found, DEBIAN_LOGGER.into()]
        };
        Ok(Self {
            java: JAVA.require()?,
            classpath: env::join_paths(jars)?,
        })
    }

    pub async fn launch(&self, site: Site<'_>, number: usize, ports: &[Ports]) -> Result<Server> {
        let folder = site.data.join(format!("server-{number}"));
        fs::create_dir_all(folder.join("data"))?;
        fs::write(folder.join("data/myid"), (number + 1).to_string())?;
        fs::write(
            folder.join("zoo.cfg"),
            configuration(site, number, ports).await?,
        )?;
        for (name, text) in LOGGER_FILES {
            fs::write(folder.join(name), text)?;
        }
        let (java, classpath) = (self.java.clone(), self.classpath.clone());
        site.launch(number, move || {
            let mut command = Command::new(&java);
            command
                .current_dir(&folder)
                .args(JVM_FLAGS)
                .arg("-cp")
                .arg(&classpath);
            command.args([
                "org.apache.zookeeper.server.quorum.QuorumPeerMain",
                "./zoo.cfg",
            ]);
            command
        })
        .await
    }
}

async fn configuration(site: Site<'_>, number: usize, ports: &[Ports]) -> Result<String> {
    let lease = site.lease.as_millis();
    let tick = (lease / 20).min(200);
    // A cut-off follower answers its clients for this long. Past half a lease, even a careful
    // holder could overlap its successor.
    let sync_limit = (lease / 2).min(2000) / tick;
    let init_limit = 2000 / tick;
    let client_port = ports[number].client.number();
    // A killed process loses nothing that it has written, so the disk need not be synced.
    let mut text = format!(
        "dataDir=./data\nclientPortAddress=127.0.0.1\nclientPort={client_port}\nmaxClientCnxns=0\n\
         tickTime={tick}\nsyncLimit={sync_limit}\ninitLimit={init_limit}\n\
         minSessionTimeout={lease}\nmaxSessionTimeout={lease}\n\
         fastleader.maxNotificationInterval=400\nforceSync=no\npreAllocSize=1024\n\
         admin.enableServer=false\n4lw.commands.whitelist=srvr,ruok,isro,mntr\n"
    );
    for (peer, ports) in ports.iter().enumerate() {
        let (mut quorum, mut election) = (ports.quorum.address(), ports.election.address());
        if peer != number {
            let (network, ends) = (site.network, (number, peer));
            quorum = network
                .link_servers(ends, quorum, LEADER_PATIENCE, Box::new(|| Box::new(Opaque)))
                .await?;
            let dialects = Box::new(|| Box::new(ElectionDialect::default()) as _);
            election = network
                .link_servers(ends, election, Duration::ZERO, dialects)
                .await?;
        }
        writeln!(text, "server.{}={quorum}:{}", peer + 1, election.port())?;
    }
    Ok(text)
}
