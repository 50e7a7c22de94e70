//! Why a shader cannot run. Most reasons for an invalid one are naga's own messages.

pub(crate) use ruda_test_engine::language::TranslateError as Error;

pub(crate) type Result<T> = std::result::Result<T, Error>;

pub(crate) fn unsupported<T>(what: impl Into<String>) -> Result<T> {
    Err(Error::Unsupported(what.into()))
}
