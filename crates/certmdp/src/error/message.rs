//! The text of an error or a note, with the parameters that it names.

use std::borrow::Cow;
use std::fmt;
use std::ops::{Deref, Range};

use super::{Argument, Parameter};

/// The text of an error or a note. Build one with [`message!`](crate::message!), or from a string.
///
/// It displays as, and dereferences to, the text for Rust callers. The positions of its parameters are stored
/// beside that text, so a name from the user's data is never taken for a parameter.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Message {
    text: String,
    /// Disjoint byte ranges of `text`, in ascending order.
    arguments: Vec<(Range<usize>, Argument)>,
}

impl Message {
    /// The parameters that it names, in order of occurrence.
    pub fn parameters(&self) -> impl Iterator<Item = Parameter> {
        self.arguments.iter().map(|(_, argument)| argument.parameter)
    }

    /// The text, with each parameter as `format_argument` writes it.
    pub fn render(&self, format_argument: impl Fn(&Argument) -> String) -> String {
        let format_segment = |(text, argument): (&str, Option<&Argument>)| {
            text.to_owned() + &argument.map(&format_argument).unwrap_or_default()
        };
        self.split_segments().map(format_segment).collect()
    }

    /// The message with `escape` applied to its text and to the values of its parameters.
    pub fn map_text(&self, escape: impl Fn(&str) -> Cow<'_, str>) -> Self {
        let mut escaped = Self::default();
        for (text, argument) in self.split_segments() {
            escaped.text += &escape(text);
            if let Some(Argument { parameter, value }) = argument {
                let value = value.as_deref().map(|value| escape(value).into_owned());
                escaped.append(Argument { parameter: *parameter, value });
            }
        }
        escaped
    }

    /// Appends text, a parameter or another message.
    pub fn append(&mut self, suffix: impl Into<Self>) {
        let (Self { text, arguments }, offset) = (suffix.into(), self.text.len());
        self.text += &text;
        let shift =
            |(range, argument): (Range<usize>, _)| (offset + range.start..offset + range.end, argument);
        self.arguments.extend(arguments.into_iter().map(shift));
    }

    /// Each stretch of plain text, with the parameter that follows it. The last has none.
    fn split_segments(&self) -> impl Iterator<Item = (&str, Option<&Argument>)> {
        let starts = [0].into_iter().chain(self.arguments.iter().map(|(range, _)| range.end));
        let ends = self.arguments.iter().map(|(range, argument)| (range.start, Some(argument)));
        let ends = ends.chain([(self.text.len(), None)]);
        starts.zip(ends).map(|(start, (end, argument))| (&self.text[start..end], argument))
    }
}

impl Deref for Message {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl AsRef<str> for Message {
    fn as_ref(&self) -> &str {
        &self.text
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}

impl PartialEq<&str> for Message {
    fn eq(&self, text: &&str) -> bool {
        self.text == *text
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self { text, arguments: Vec::new() }
    }
}

impl From<Message> for String {
    fn from(message: Message) -> Self {
        message.text
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<&String> for Message {
    fn from(text: &String) -> Self {
        text.clone().into()
    }
}

impl From<fmt::Arguments<'_>> for Message {
    fn from(text: fmt::Arguments<'_>) -> Self {
        text.to_string().into()
    }
}

impl From<&Self> for Message {
    fn from(message: &Self) -> Self {
        message.clone()
    }
}

impl From<Argument> for Message {
    fn from(argument: Argument) -> Self {
        let text = argument.format_plain();
        Self { arguments: vec![(0..text.len(), argument)], text }
    }
}

impl From<Parameter> for Message {
    fn from(parameter: Parameter) -> Self {
        Argument { parameter, value: None }.into()
    }
}

/// Like [`format!`], but gives a [`Message`]. A positional argument can be a [`Parameter`], an [`Argument`], a
/// [`ModelError`](crate::ModelError) or another message, whose parameters then stay typed. A message that is
/// captured by name, as in `"{message}"`, becomes plain text.
///
/// ```
/// use certmdp::{Parameter, message};
///
/// let name = "`average`";
/// let message = message!("{name} is no set; use {} or {}", Parameter::Average, Parameter::Discount.with_value(1));
/// assert_eq!(message, "`average` is no set; use `average` or `discount = 1`");
/// let rendered = message.render(|argument| argument.parameter.name().to_uppercase());
/// assert_eq!(rendered, "`average` is no set; use AVERAGE or DISCOUNT");
/// ```
#[macro_export]
macro_rules! message {
    ($template:literal $(, $argument:expr)* $(,)?) => {{
        #[allow(unused_imports)]
        use $crate::formatting::BindPlain as _;
        let buffer = $crate::formatting::Buffer::default();
        buffer.write(format_args!($template $(, $crate::formatting::Operand(&$argument).bind(&buffer))*));
        buffer.into_message()
    }};
}

/// The implementation of [`message!`](crate::message!).
///
/// `Operand::bind` is an inherent method for the types that hold parameters, and a trait method for all others.
/// Inherent methods take precedence, so the former append themselves to the buffer and the latter are formatted.
#[doc(hidden)]
pub mod formatting {
    use std::cell::RefCell;
    use std::fmt;

    use super::{Argument, Message, Parameter};
    use crate::error::ModelError;

    #[derive(Default)]
    pub struct Buffer(RefCell<Message>);

    impl Buffer {
        pub fn write(&self, text: fmt::Arguments<'_>) {
            fmt::write(&mut &*self, text).expect("writing to a string cannot fail");
        }

        pub fn into_message(self) -> Message {
            self.0.into_inner()
        }
    }

    impl fmt::Write for &Buffer {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.borrow_mut().text += text;
            Ok(())
        }
    }

    pub trait HasParameters {
        fn to_message(&self) -> Message;
    }

    macro_rules! implement_has_parameters {
        ($($type:ty),*) => {$(
            impl HasParameters for $type {
                fn to_message(&self) -> Message {
                    self.to_owned().into()
                }
            }
        )*};
    }

    implement_has_parameters!(Parameter, Argument, Message, ModelError);

    impl<T: HasParameters> HasParameters for &T {
        fn to_message(&self) -> Message {
            T::to_message(self)
        }
    }

    pub struct Operand<'a, T: ?Sized>(pub &'a T);

    impl<T: HasParameters> Operand<'_, T> {
        pub fn bind(self, buffer: &Buffer) -> impl fmt::Display {
            fmt::from_fn(move |_| {
                buffer.0.borrow_mut().append(self.0.to_message());
                Ok(())
            })
        }
    }

    pub trait BindPlain<'a, T: ?Sized> {
        fn bind(self, buffer: &Buffer) -> &'a T;
    }

    impl<'a, T: ?Sized> BindPlain<'a, T> for Operand<'a, T> {
        fn bind(self, _: &Buffer) -> &'a T {
            self.0
        }
    }
}
