# The defaults are what fleetpool-sim starts with.

variable "name" {
  description = "Name of the cluster, and the start of the fleet's."
  type        = string
  default     = "platform"
}

variable "management_cluster" {
  description = "The Supervisor, as TMC names it."
  type        = string
  default     = "supervisor-1"
}

variable "provisioner_name" {
  description = "The vSphere namespace to build in."
  type        = string
  default     = "team-a"
}

variable "kubernetes_version" {
  description = "A release that the Supervisor offers."
  type        = string
  default     = "v1.26.5+vmware.2-fips.1-tkg.1"
}

variable "cluster_class" {
  description = "A ClusterClass with the variables vmClass, storageClass, nodePoolLabels and nodePoolTaints."
  type        = string
  default     = "tanzukubernetescluster"
}

variable "worker_class" {
  description = "A worker class of that ClusterClass."
  type        = string
  default     = "node-pool"
}

variable "storage_class" {
  description = "Storage class of every node's disk."
  type        = string
  default     = "standard"
}

variable "pools" {
  description = "Node pools by name. A dedicated pool is tainted with its name, so only pods that tolerate it run there."
  type = map(object({
    nodes     = number
    vm_class  = string
    dedicated = optional(bool, false)
  }))
  default = {
    system  = { nodes = 2, vm_class = "best-effort-medium" }
    general = { nodes = 3, vm_class = "best-effort-large" }
    gpu     = { nodes = 1, vm_class = "gpu-large", dedicated = true }
  }

  validation {
    condition     = contains(keys(var.pools), "system")
    error_message = "The cluster is built with the pool called system, so there must be one."
  }
}

variable "launch_template" {
  description = "Name of the launch template for the spot instances."
  type        = string
  default     = "workers"
}

variable "spot_vcpus" {
  description = "Size of the spot fleet, in vCPUs."
  type        = number
  default     = 32
}
