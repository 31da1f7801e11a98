import { z } from "zod";
import type { CommandSocket } from "./command_socket.ts";

const names = z.array(z.string()).default([]);
const reference = z.string().nullish();

const areas = z.array(
  z.object({ area_id: z.string(), name: z.string(), aliases: names, floor_id: reference, labels: names }),
);
const devices = z.array(z.object({ id: z.string(), area_id: reference, labels: names }));
const entities = z.array(z.object({
  entity_id: z.string(),
  id: reference,
  area_id: reference,
  device_id: reference,
  labels: names,
  options: z.object({ switch_as_x: z.object({ entity_id: z.string() }).optional() }).nullish(),
}));

/** An entity with every id that a service call can select it by. */
export interface RegisteredEntity {
  entity_id: string;
  registry_id?: string | null;
  device_id?: string | null;
  area_id?: string | null;
  floor_id?: string | null;
  /** The labels of the entity, its device and its area. */
  labels: string[];
  /** The switch that this entity presents as another type, such as a light. */
  wraps?: string;
}

export interface Layout {
  areas: z.output<typeof areas>;
  entities: RegisteredEntity[];
}

/** Reads the area, device and entity registries. An entity without an area takes that of its device. */
export async function readLayout(socket: CommandSocket): Promise<Layout> {
  const allAreas = await socket.command("config/area_registry/list", areas);
  const allDevices = await socket.command("config/device_registry/list", devices);
  const allEntities = await socket.command("config/entity_registry/list", entities);

  const areaById = new Map(allAreas.map((area) => [area.area_id, area]));
  const deviceById = new Map(allDevices.map((device) => [device.id, device]));

  return {
    areas: allAreas,
    entities: allEntities.map(({ entity_id, id, area_id, device_id, labels, options }) => {
      const device = deviceById.get(device_id ?? "");
      const area = areaById.get(area_id ?? device?.area_id ?? "");

      return {
        entity_id,
        registry_id: id,
        device_id,
        area_id: area?.area_id,
        floor_id: area?.floor_id,
        labels: [...labels, ...device?.labels ?? [], ...area?.labels ?? []],
        wraps: options?.switch_as_x?.entity_id,
      };
    }),
  };
}
