"""Takes the place of an integration that the test has no use for."""


async def async_setup(hass, config):
    return True
