# What ccw is compared with: one event for each content block, and no masking.
select(.message) as $line
| {action: "agent_stream", session_id: $line.sessionId, transcript_uuid: $line.uuid, ts: $line.timestamp, turn_id: ""}
+ ( $line.message as $message
    | ( ($message.content | if type == "string" then {type: "text", text: .} else .[] end)
        | if .type == "text" then {stream_type: .type, role: $message.role, text}
          elif .type == "thinking" then {stream_type: .type, text: .thinking}
          elif .type == "tool_use" then {stream_type: .type, tool: .name, tool_use_id: .id, input}
          elif .type == "tool_result" then {stream_type: .type, tool_use_id, is_error, content}
          else {stream_type: .type} end ),
      ($message | select(.stop_reason) | {stream_type: "message_end", stop_reason, usage}) )
