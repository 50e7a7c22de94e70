//! The cases that one run of a check goes through, in order.

use super::line::parse;
use super::saved::SavedLine;
use super::{Case, Device, SavedFile, Sweep};
use crate::check::declaration::Space;
use crate::{Shard, client_for};

/// Where a case came from.
#[derive(Debug, Clone, PartialEq)]
pub(in crate::check) enum Origin {
    /// The file and line that hold it.
    Saved(String),
    /// The same, though another check of this name saved it.
    Borrowed(String),
    Swept,
    Replayed,
    Timed,
}

#[derive(Default)]
pub(in crate::check) struct Schedule {
    pub cases: Vec<(Case, Origin)>,
    /// The sweep of all shards. A single case has none.
    pub sweep: Option<Sweep>,
    pub shard: Shard,
    /// Why saved lines are not run as they stand.
    pub skipped: Vec<String>,
}

/// Why a case cannot run, if it is of PTX that is not made.
fn uncompiled(case: &Case) -> Option<String> {
    let target = case.target.filter(|it| !crate::Config::current().sim.compile_for.contains(it))?;
    Some(format!("it runs the PTX for {target}, which `compile-for` does not list"))
}

impl Schedule {
    pub fn single(case: Case, origin: Origin) -> Self {
        Self { cases: vec![(case, origin)], ..Self::default() }
    }

    /// The case of a line, on the very device that it names.
    pub fn replay(line: &str, space: &Space, devices: &[Device]) -> Result<Self, String> {
        let (mut case, name) = parse(line, space, &Case::simplest(space, devices[0].clone()))?;
        if let Some(problem) = uncompiled(&case) {
            return Err(problem);
        }
        let open = || name.parse().and_then(|name| client_for(&name));
        case.device = match devices.iter().find(|device| device.name == name) {
            Some(device) => device.clone(),
            None => open().map_err(|error| error.to_string())?.into(),
        };
        Ok(Self::single(case, Origin::Replayed))
    }

    /// One shard of the saved cases, and then of a sweep.
    pub fn sweep(
        space: &Space,
        devices: &[Device],
        file: &SavedFile,
        sweep: Sweep,
        shard: Shard,
    ) -> Result<Self, String> {
        let mut schedule = Self { shard, ..Self::default() };
        let saved = schedule.saved(space, devices, file)?;
        let swept = sweep.cases.iter().map(|case| (case.clone(), Origin::Swept));
        // Saved cases are dealt out apart, so that one more of them moves no other case.
        let all = saved.into_iter().enumerate().chain(swept.enumerate());
        schedule.cases = all.filter(|&(at, _)| shard.holds(at)).map(|(_, case)| case).collect();
        Ok(Self { sweep: Some(sweep), ..schedule })
    }

    /// Packs the rows that the sweep has padded only by default. Saved cases stay as they are.
    pub fn pack_rows(&mut self, space: &Space) {
        let own = self.cases.iter_mut().filter(|(_, origin)| *origin == Origin::Swept);
        let all = self.sweep.iter_mut().flat_map(|sweep| &mut sweep.cases);
        own.map(|(case, _)| case).chain(all).for_each(|case| _ = case.pack_rows(space));
    }

    /// The swept cases of the other shards.
    pub fn elsewhere(&self) -> impl Iterator<Item = &Case> {
        let cases = self.sweep.iter().flat_map(|sweep| &sweep.cases).enumerate();
        cases.filter(|&(at, _)| !self.shard.holds(at)).map(|(_, case)| case)
    }

    /// Each saved case: on its own device if that is swept, and else on all that are.
    fn saved(
        &mut self,
        space: &Space,
        devices: &[Device],
        file: &SavedFile,
    ) -> Result<Vec<(Case, Origin)>, String> {
        let (path, simplest) = (file.path.display(), Case::simplest(space, devices[0].clone()));
        let mut cases = Vec::new();
        for SavedLine { number, text, stranger } in
            file.read().map_err(|error| format!("{path}: {error}"))?
        {
            let (place, parsed) = (format!("{path}:{number}"), parse(&text, space, &simplest));
            let (origin, (case, name)) = match stranger {
                None => {
                    let parsed = parsed.map_err(|problem| format!("{place}: {problem}"))?;
                    (Origin::Saved(place.clone()), parsed)
                }
                // The stranger may be this very test under an old name, so no case that fits is lost.
                Some(stranger) => {
                    let notice = format!(
                        "{path} has cases of `{stranger}`, which run here only if they fit; give each check its own name, or correct the `# test:` line"
                    );
                    if !self.skipped.contains(&notice) {
                        self.skipped.push(notice);
                    }
                    let Some(parsed) = parsed.ok().filter(|(case, _)| case.is_declared(space))
                    else {
                        continue;
                    };
                    (Origin::Borrowed(place.clone()), parsed)
                }
            };
            if !case.meets_constraints(space) {
                self.skipped.push(format!("{place}: not run, since a constraint rules it out"));
                continue;
            }
            if let Some(problem) = uncompiled(&case) {
                self.skipped.push(format!("{place}: not run, since {problem}"));
                continue;
            }
            // The rest of the case is still worth running, with the sizes that the check has been narrowed to.
            let case = Case {
                plane_size: case.plane_size.filter(|&size| space.takes_planes_of(size)),
                ..case
            };
            let is_swept = devices.iter().any(|device| device.name == name);
            let chosen = devices.iter().filter(|device| !is_swept || device.name == name);
            let on =
                |device: &Device| (Case { device: device.clone(), ..case.clone() }, origin.clone());
            cases.extend(chosen.map(on));
        }
        Ok(cases)
    }
}
