brood_folder(workspace USES base cache engine ipc shim sql store)
brood_embed(workspace md_information_schema.sql transcribe.sql)
