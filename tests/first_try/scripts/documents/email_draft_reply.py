# Read an e-mail, save its attachment and draft a reply.
from email import message_from_bytes, policy
from email.message import EmailMessage
from pathlib import Path

message = message_from_bytes(Path("docs/message.eml").read_bytes(), policy=policy.default)
print("Subject:", message["subject"])
print("Sent:", message["date"].datetime.isoformat())
print("To:", [a.addr_spec for a in message["to"].addresses])
print("Body:", message.get_body(("plain",)).get_content().strip())
for part in message.iter_attachments():
    Path(part.get_filename()).write_bytes(part.get_payload(decode=True))
print("Attachment:", Path("invoice.csv").read_text().splitlines())

reply = EmailMessage()
reply["From"], reply["To"], reply["Subject"] = "accounts@example.com", message["from"], f"Re: {message['subject']}"
reply.set_content("Paid today.")
reply.add_alternative("<p>Paid <b>today</b>.</p>", subtype="html")
Path("reply.eml").write_bytes(bytes(reply))
draft = message_from_bytes(Path("reply.eml").read_bytes(), policy=policy.default)
print("Draft:", draft["subject"], [p.get_content_type() for p in draft.walk()])
