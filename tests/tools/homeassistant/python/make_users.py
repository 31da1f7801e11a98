"""Takes the place of the frontend, and does what an owner would do there: makes users and fills areas."""

import json
from pathlib import Path

from homeassistant.helpers import area_registry, entity_registry
from homeassistant.helpers.start import async_at_started


async def token_of(hass, group):
    user = await hass.auth.async_create_user(group, group_ids=[f"system-{group}"])
    refresh = await hass.auth.async_create_refresh_token(user, client_id="http://127.0.0.1/")
    return hass.auth.async_create_access_token(refresh)


async def furnish(hass):
    areas, entities = area_registry.async_get(hass), entity_registry.async_get(hass)
    kitchen = areas.async_create("Kitchen", aliases={"厨房"})
    cellar = areas.async_create("Cellar")
    entities.async_update_entity("input_boolean.kettle", area_id=kitchen.id)
    entities.async_update_entity("input_boolean.fan", area_id=cellar.id)
    entities.async_update_entity("switch.plain", area_id=cellar.id)

    # The first user is the owner.
    tokens = {group: await token_of(hass, group) for group in ("admin", "users")}
    await hass.async_add_executor_job(Path(hass.config.path("tokens.json")).write_text, json.dumps(tokens))


async def async_setup(hass, config):
    async_at_started(hass, furnish)
    return True
