//! The calls of librdkafka that the rdkafka crate does not pass on.

#![expect(unsafe_code, reason = "they are functions of C")]

use std::ffi::{CStr, CString, c_void};
use std::marker::PhantomData;
use std::ptr;
use std::time::Duration;

use rdkafka::ClientContext;
use rdkafka::bindings as c;
use rdkafka::client::Client;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};

const NO_ERROR: c::rd_kafka_resp_err_t = c::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR;

/// Has all that is queued sent without lingering, for as long as it waits. rdkafka's own `flush` asks
/// for that only for an instant, which the client's threads miss.
pub(crate) fn flush(producer: &Client<impl ClientContext>, wait: Duration) {
    // SAFETY: the handle lives as long as `producer`, and any thread may make this call.
    unsafe { c::rd_kafka_flush(producer.native_ptr(), wait.as_millis() as i32) };
}

/// Queues copies of the first of `values`, as many as there is room for, and says how many that is.
/// It spares each message a look-up of its topic, two of the clock, and some locks.
pub(crate) fn produce(
    producer: &Client<impl ClientContext>,
    topic: &str,
    partition: i32,
    values: &[&[u8]],
) -> KafkaResult<usize> {
    let message = |value: &&[u8]| c::rd_kafka_message_t {
        err: NO_ERROR,
        rkt: ptr::null_mut(),
        partition,
        payload: value.as_ptr().cast_mut().cast(),
        len: value.len(),
        key: ptr::null_mut(),
        key_len: 0,
        offset: 0,
        _private: ptr::null_mut(),
    };
    let mut messages: Vec<_> = values.iter().take(i32::MAX as usize).map(message).collect();
    let (name, count) = (CString::new(topic)?, messages.len() as i32);
    // SAFETY: the topic's handle is checked, and is released within the life of its client. With
    // `F_COPY`, the payloads are only read, and only during the call. `count` is the array's length.
    unsafe {
        let topic = c::rd_kafka_topic_new(producer.native_ptr(), name.as_ptr(), ptr::null_mut());
        if topic.is_null() {
            return Err(KafkaError::MessageProduction(Code::InvalidArgument));
        }
        c::rd_kafka_produce_batch(
            topic,
            partition,
            c::RD_KAFKA_MSG_F_COPY,
            messages.as_mut_ptr(),
            count,
        );
        c::rd_kafka_topic_destroy(topic);
    }
    // Once the queue is full, it takes none of the rest.
    let mut codes = messages.iter().map(|message| Code::from(message.err)).enumerate();
    match codes.find(|(_, code)| *code != Code::NoError) {
        None => Ok(messages.len()),
        Some((taken, Code::QueueFull)) => Ok(taken),
        Some((_, code)) => Err(KafkaError::MessageProduction(code)),
    }
}

/// A consumed message that is no error.
#[derive(Clone, Copy)]
pub(crate) struct Fetched<'a>(*const c::rd_kafka_message_t, PhantomData<&'a ()>);

impl<'a> Fetched<'a> {
    fn fields(self) -> &'a c::rd_kafka_message_t {
        // SAFETY: `consume` keeps the message for all of `'a`.
        unsafe { &*self.0 }
    }

    pub fn topic(self) -> &'a str {
        // SAFETY: a message holds its topic, whose name ends with a NUL.
        let name = unsafe { CStr::from_ptr(c::rd_kafka_topic_name(self.fields().rkt)) };
        name.to_str().unwrap_or_default()
    }

    pub fn partition(self) -> i32 {
        self.fields().partition
    }

    pub fn offset(self) -> i64 {
        self.fields().offset
    }

    pub fn value(self) -> &'a [u8] {
        // SAFETY: a message holds its payload.
        unsafe { bytes(self.fields().payload, self.fields().len) }
    }

    pub fn header(self, name: &CStr) -> Option<&'a [u8]> {
        let (mut headers, mut value, mut len) = (ptr::null_mut(), ptr::null(), 0);
        // SAFETY: a message holds its headers. Each result is used only if its call has succeeded.
        unsafe {
            let is_there = c::rd_kafka_message_headers(self.0, &mut headers) == NO_ERROR
                && c::rd_kafka_header_get_last(headers, name.as_ptr(), &mut value, &mut len)
                    == NO_ERROR;
            is_there.then(|| bytes(value, len))
        }
    }
}

/// # Safety
///
/// `start` is null, or has `len` bytes that stay as they are for `'a`.
unsafe fn bytes<'a>(start: *const c_void, len: usize) -> &'a [u8] {
    // SAFETY: the caller has promised it.
    if start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(start.cast(), len) } }
}

/// Gives `take` a message, if one comes within `wait`, and then as many of those that are already there
/// as it has asked for with its first answer. One call for each would look at the clock four times.
///
/// An error comes after all the messages that were taken from the queue with it.
pub(crate) fn consume<C: ConsumerContext>(
    consumer: &BaseConsumer<C>,
    wait: Duration,
    mut take: impl FnMut(Fetched) -> usize,
) -> KafkaResult<bool> {
    let Some(first) = consumer.poll(wait).transpose()? else { return Ok(false) };
    let mut messages = vec![ptr::null_mut(); take(Fetched(first.ptr(), PhantomData))];
    // SAFETY: the queue's handle is checked, and is released within the life of its client. The call
    // fills at most `messages.len()` places, and says how many.
    let count = unsafe {
        let queue = c::rd_kafka_queue_get_consumer(consumer.client().native_ptr());
        if queue.is_null() {
            return Ok(true);
        }
        let count =
            c::rd_kafka_consume_batch_queue(queue, 0, messages.as_mut_ptr(), messages.len());
        c::rd_kafka_queue_destroy(queue);
        count.max(0) as usize
    };
    let mut result = Ok(true);
    for &message in &messages[..count] {
        let fetched = Fetched(message, PhantomData);
        match fetched.fields().err {
            NO_ERROR => _ = take(fetched),
            c::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR__PARTITION_EOF => {
                result = result.and(Err(KafkaError::PartitionEOF(fetched.partition())))
            }
            error => result = Err(KafkaError::MessageConsumption(error.into())),
        }
        // SAFETY: it is ours, and `take` cannot have kept a `Fetched`.
        unsafe { c::rd_kafka_message_destroy(message) };
    }
    result
}
