"""Help on the shapes that a schema has no room for."""

TOPICS = {
    "filters": """\
A destination's filter is matched against {"id","topic","time","metadata","data"} of each event, \
so the payload is under data: {"data":{"total":{"$gte":100}}}. It matches when each of its keys \
matches, at any depth. Types count: 1 is not "1".
Operators: $eq $neq $gt $gte $lt $lte $in $nin $startsWith $endsWith $exist $or $and $not.
A missing key fails every condition but {"$exist":false}, $neq and $nin too. For "absent or \
different", write {"data":{"$not":{"plan":"free"}}}. $not and $and go around keys, not under \
one.""",
    "setup": """\
A customer is a tenant, and each of its destinations subscribes to topics ("*" for all; see \
outpost_topics list). A destination's config and credentials depend on its type, and \
outpost_destination_types get lists their keys.
type=webhook, config={"url":URL,"custom_headers":{"x-team":"a"}}; its signing secret is generated
type=aws_sqs, config={"queue_url":URL}, credentials={"key","secret"}
type=rabbitmq, config={"server_url":"HOST:PORT","exchange"}, credentials={"username","password"}
A destination that is disabled gets no attempts, and events from that time cannot be retried.""",
}
