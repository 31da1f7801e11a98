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

/** All that a service call can pick an entity by. */
export interface Placement {
  entity_id: string;
  registry_id?: string | null;
  device_id?: string | null;
  area_id?: string | null;
  floor_id?: string | null;
  /** Its own, its device's and its area's. */
  labels: string[];
  /** The switch that it shows as something else, such as a light. */
  wraps?: string;
}

export interface Layout {
  areas: z.output<typeof areas>;
  entities: Placement[];
}

/** Where each registered entity is. One with no area of its own is in that of its device. */
export async function readLayout(socket: CommandSocket): Promise<Layout> {
  const allAreas = await socket.ask("config/area_registry/list", areas);
  const allDevices = await socket.ask("config/device_registry/list", devices);
  const allEntities = await socket.ask("config/entity_registry/list", entities);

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
