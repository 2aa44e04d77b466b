"""Mock models. Each makes one call of the agent's shell tool, and then says that it is done."""

import base64
import json

DONE = "All done."


def token_part(claims):
    return base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=")


def send_events(request, events):
    request.start(Content_Type="text/event-stream", Transfer_Encoding="chunked")
    for event in events:
        name = f"event: {event['type']}\n" if "type" in event else ""
        request.chunk(f"{name}data: {json.dumps(event)}\n\n".encode())
    request.chunk(b"")


def openai(request, command):
    if request.command != "POST":
        return request.reply(status=426 if "Upgrade" in request.headers else 404)
    if json.loads(request.body)["input"][-1].get("type") == "function_call_output":
        item = {"type": "message", "role": "assistant",
                "content": [{"type": "output_text", "text": DONE}]}
    else:
        item = {"type": "function_call", "call_id": f"call_{len(request.body)}",
                "name": "exec_command", "arguments": json.dumps({"cmd": command})}
    send_events(request, [{"type": "response.created", "response": {"id": "r"}},
                          {"type": "response.output_item.done", "item": item},
                          {"type": "response.completed", "response": {"id": "r"}}])


def google(request, command):
    last = json.loads(request.body)["contents"][-1]["parts"][-1]
    part = {"text": DONE} if "functionResponse" in last else {
        "functionCall": {"name": "run_shell_command", "args": {"command": command}}}
    answer = {
        "candidates": [{
            "content": {
                "role": "model",
                "parts": [part]
            },
            "finishReason": "STOP"
        }]
    }
    if "stream" in request.path:
        return send_events(request, [answer])
    request.reply(json.dumps(answer), Content_Type="application/json")


def anthropic(request, command):
    if not request.path.partition("?")[0].endswith("/messages"):
        return request.reply(status=404)
    asked = json.loads(request.body)
    shell = [tool["name"] for tool in asked.get("tools", []) if tool["name"].lower() == "bash"]
    prompts = [message for message in asked["messages"] if message["role"] == "user"]
    if shell and "tool_result" not in json.dumps(prompts[-1]):
        block = {
            "type": "tool_use",
            "id": f"toolu_{len(request.body)}",
            "name": shell[0],
            "input": {}
        }
        delta = {"type": "input_json_delta",
                 "partial_json": json.dumps({"command": command, "description": "Edit"})}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": DONE}
    usage = {"input_tokens": 1, "output_tokens": 1}
    send_events(request, [
        {"type": "message_start", "message": {"id": f"msg_{len(request.body)}", "type": "message",
                                              "role": "assistant", "model": asked["model"],
                                              "content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "usage": usage,
         "delta": {"stop_reason": "tool_use" if "id" in block else "end_turn"}},
        {"type": "message_stop"}])
