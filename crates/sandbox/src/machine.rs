//! What this machine holds of a sandbox, and what to tell a person when that is not all.

use std::io;
use std::sync::Arc;

use crate::backend::{self, Enclosure, Loopback, Means, Obstacle, Plan, Reach, Wishes, unenforceable};
use crate::settings::Hosts;
use crate::{Promises, Sandbox};

const SEE_DOCTOR: &str = "`toolcrib doctor` shows how to change that";

impl Sandbox {
    /// Says why this system cannot enforce it, if it cannot.
    pub fn check(&self) -> io::Result<()> {
        let enclosure = self.enforcing()?;
        let reach = if self.hosts() == Hosts::All { Reach::Machine } else { Reach::Loopback { proxy_port: None } };
        enclosure.rehearse(&Plan::read_only(reach))
    }

    /// Those of its promises that this machine can hold.
    pub fn held(&self) -> Promises {
        let Some(means) = self.means() else { return Promises::WORKSPACE };
        Promises {
            enforces_rules: self.settings.promises.enforces_rules && means.has_mounts,
            isolates_processes: self.settings.promises.isolates_processes && means.isolates_processes,
            ..self.settings.promises
        }
    }

    /// Whether policy may leave the `deny` rules for files to it.
    pub fn enforces_rules(&self) -> bool {
        self.settings.is_trusted && self.settings.promises.enforces_rules && self.held().enforces_rules
    }

    /// One sentence on what it does not hold on this machine, if there is anything.
    pub fn shortfall(&self) -> Option<String> {
        let (means, held) = (self.means()?, self.held());
        let mut gaps = Vec::new();
        if held.enforces_rules != self.settings.promises.enforces_rules {
            gaps.push("`deny` rules do not hold inside programs");
        }
        if held.guards_code && !means.has_mounts {
            gaps.push("files that run code are put back only after a command");
        }
        if held.isolates_processes != self.settings.promises.isolates_processes {
            gaps.push("commands may reach your other programs");
        }
        match (means.loopback, self.hosts()) {
            _ if self.settings.hosts == Some(Hosts::All) => {}
            (_, Hosts::All) => gaps.push("the network is open"),
            (Loopback::OnePort, Hosts::ByRules) => {
                gaps.push("a test cannot reach its own server, while the proxy's port is open on every host");
            }
            (Loopback::OnePort | Loopback::None, _) => gaps.push("a test cannot reach its own server"),
            (Loopback::Private | Loopback::Judged, _) => {}
        }
        let because = because(means.obstacle.as_ref()?);
        (!gaps.is_empty()).then(|| format!("The sandbox is weaker here ({}), {because}.", gaps.join("; ")))
    }

    /// One sentence on why [`strongest`](Self::strongest) gives no sandbox.
    pub fn why_none() -> String {
        match backend::enclose(Wishes { has_machine_network: false, isolates_processes: false }) {
            Ok(_) => "This machine holds a sandbox.".into(),
            Err(obstacle) => format!("There is no sandbox here, {}.", because(&obstacle)),
        }
    }

    /// What the machine's owner can do to have it hold more, in lines that are ready to paste.
    pub fn remedy(&self) -> Option<String> {
        match self.enclosure() {
            Ok(enclosure) => enclosure.means().obstacle.as_ref()?.remedy.clone(),
            Err(obstacle) => obstacle.remedy.clone(),
        }
    }

    /// The hosts that commands really reach. With no way to the proxy, installs still have to work by default.
    pub(crate) fn hosts(&self) -> Hosts {
        self.settings.hosts.unwrap_or_else(|| match self.means().map(|means| means.loopback) {
            Some(Loopback::None) => Hosts::All,
            _ => Hosts::ByRules,
        })
    }

    pub(crate) fn means(&self) -> Option<&Means> {
        self.enclosure().ok().map(|enclosure| enclosure.means())
    }

    fn enclosure(&self) -> Result<&Arc<dyn Enclosure>, &Obstacle> {
        let has_machine_network = self.settings.hosts == Some(Hosts::All);
        let wishes = Wishes { has_machine_network, isolates_processes: self.settings.promises.isolates_processes };
        self.live.enclosure.get_or_init(|| backend::enclose(wishes)).as_ref()
    }

    /// Its enclosure, if that holds all that is demanded.
    pub(crate) fn enforcing(&self) -> io::Result<&Arc<dyn Enclosure>> {
        let enclosure = self.enclosure().map_err(|obstacle| {
            refusal("nothing here can confine a command's writes", obstacle, "set `sandbox = \"off\"`")
        })?;
        let means = enclosure.means();
        let Some(obstacle) = &means.obstacle else { return Ok(enclosure) };

        let mut unmet = Vec::new();
        if self.settings.are_promises_demanded && self.held() != self.settings.promises {
            let promise = match means.has_mounts {
                true => "`strict` cannot keep commands from your other programs",
                false => "`strict` cannot hold `deny` rules inside programs, or keep commands from your other programs",
            };
            unmet.push((promise, "`sandbox`"));
        }
        if self.settings.hosts == Some(Hosts::ByRules) && means.loopback == Loopback::None {
            unmet.push(("commands cannot be held to the proxy", "`sandbox_network`"));
        }
        let can_serve = self.hosts() == Hosts::All || matches!(means.loopback, Loopback::Private | Loopback::Judged);
        if !self.settings.ports.is_empty() && !can_serve {
            unmet.push(("commands cannot listen on a port", "`sandbox_ports`"));
        }
        if unmet.is_empty() {
            return Ok(enclosure);
        }
        let (promises, settings): (Vec<_>, Vec<_>) = unmet.into_iter().unzip();
        let remedy = format!("remove the setting {}, and get what this machine holds", settings.join(" and "));
        Err(refusal(&promises.join(", and "), obstacle, &remedy))
    }
}

fn because(obstacle: &Obstacle) -> String {
    match obstacle.remedy {
        Some(_) => format!("because {}; {SEE_DOCTOR}", obstacle.cause),
        None => format!("because {}", obstacle.cause),
    }
}

fn refusal(promise: &str, obstacle: &Obstacle, remedy: &str) -> io::Error {
    unenforceable(format_args!("{promise}, {}. To run commands now, the user can {remedy}", because(obstacle)))
}
