brood_folder(compat USES base sql)
file(GLOB scripts CONFIGURE_DEPENDS sql/*.sql)
brood_embed(compat ${scripts})
