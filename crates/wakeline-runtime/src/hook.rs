//! How a layer above adds a context of its own to a runtime's.

use std::any::Any;
use std::fmt::Debug;

/// Something that a thread enters whenever it enters the runtime, such as another runtime's context.
pub trait ContextHook: Debug + Send + Sync + 'static {
    /// Enters it, until the returned guard is dropped.
    fn enter(&self) -> Box<dyn Any>;

    /// The runtime has shut down.
    fn on_shutdown(&self);
}
