use super::Claim;
use parking_lot::Mutex;
use std::collections::HashMap;

/// What a lock remembers about each hold, with the depth of re-entry.
pub struct Holds<T>(Mutex<HashMap<Claim, Vec<T>>>);

impl<T> Default for Holds<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> Holds<T> {
    pub fn get(&self, claim: &Claim) -> Option<T> {
        self.0.lock().get(claim)?.last().cloned()
    }

    pub fn enter(&self, claim: &Claim, hold: T) {
        self.0.lock().entry(claim.clone()).or_default().push(hold);
    }

    /// Gives the hold back if that was its last entry.
    pub fn leave(&self, claim: &Claim) -> Option<T> {
        let mut holds = self.0.lock();
        let entries = holds.get_mut(claim)?;
        let hold = entries.pop();
        entries.is_empty().then(|| holds.remove(claim))?;
        hold
    }
}
