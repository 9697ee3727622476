data "fleetpool_rosa_machine_types" "all" {}

output "large_memory_types" {
  value = [
    for t in data.fleetpool_rosa_machine_types.all.items : t.id
    if t.category == "memory_optimized" && t.cpu >= 8 && t.memory_gib >= 64
  ]
}
