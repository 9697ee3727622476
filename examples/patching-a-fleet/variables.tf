variable "image_id" {
  description = "The AMI to run. Changing it rolls the fleet."
  type        = string
}

variable "cluster" {
  description = "The EKS cluster's name, API endpoint, base64 CA certificate and service CIDR."
  type = object({
    name                 = string
    apiServerEndpoint    = string
    certificateAuthority = string
    cidr                 = string
  })
}

variable "kubeconfig" {
  description = "Path of a kubeconfig for that cluster, as `aws eks update-kubeconfig` writes it."
  type        = string
}

variable "instance_profile" {
  description = "Name of an instance profile whose role may join the cluster."
  type        = string
}

variable "security_group_ids" {
  description = "Security groups of the nodes."
  type        = list(string)
}

variable "subnet_ids" {
  description = "Subnets to launch in."
  type        = list(string)
}
